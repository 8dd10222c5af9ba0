// The arbiter between a wave's tokens and a unit: each instruction goes once to each token that needs it, in order of
// tags, as soon as the token's earlier instructions are done and never before. The program may be any.
module issuer_proof
  import isa_pkg::*;
#(
  parameter int unsigned WaveTokens = 2
) (
  input logic                  clk_i,
  input logic                  rst_ni,
  input logic                  running_i,
  input logic [WaveTokens-1:0] present_i,
  input token_t                tokens_i  [WaveTokens],
  input step_t                 finished_i[WaveTokens],
  input logic                  command_ready_i
);

  localparam int unsigned Words = 4;

  logic command_valid_o;
  command_t command_o;

  power_on u_power_on (.*);
  issuer #(.Words(Words), .WaveTokens(WaveTokens)) u_dut (.*);

  typedef logic [$clog2(WaveTokens+1)-1:0] place_t;

  instruction_t instruction;
  logic [WaveTokens-1:0] needs, needs_q;
  logic [$clog2(Words)-1:0] word_q;
  place_t next_q, due, after_due;  // The first tag still to consider, and the first two that need the instruction.
  logic stopped_q, fresh_q, issues, offered_q;
  tag_t tag_q;

  assign instruction = u_dut.instruction;

  always_comb begin
    {due, after_due} = {2{place_t'(WaveTokens)}};
    issues = 1'b0;
    for (int tag = WaveTokens - 1; tag >= 0; tag--) begin
      needs[tag] = present_i[tag] && (tokens_i[tag].samples || !instruction.only_to_sample);
      if (needs[tag] && tag >= int'(next_q)) begin
        {due, after_due} = {place_t'(tag), due};
        issues = running_i && finished_i[tag] >= instruction.after && (!offered_q || command_ready_i);
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) {stopped_q, offered_q} <= '0;
    else {stopped_q, offered_q} <= {stopped_q || !running_i, issues || (offered_q && !command_ready_i)};
  end

  always_ff @(posedge clk_i) begin
    needs_q <= needs;
    fresh_q <= !running_i || (issues && after_due == place_t'(WaveTokens));
    if (issues) {tag_q, next_q} <= {tag_t'(due), due + 1'b1};
    if (!running_i) {word_q, next_q} <= '0;
    else if (issues && after_due == place_t'(WaveTokens)) {word_q, next_q} <= {word_q + 1'b1, place_t'(0)};
  end

  starts_stopped: assume property (@(posedge clk_i) running_i |-> stopped_q);
  wave_holds: assume property (@(posedge clk_i) running_i && !fresh_q |-> needs == needs_q);

  issues_when_able: assert property (@(posedge clk_i) command_valid_o == offered_q);
  in_tag_order: assert property (@(posedge clk_i) offered_q |-> command_o.tag == tag_q);
  in_program_order: assert property (@(posedge clk_i) stopped_q |-> u_dut.word_q == word_q);

  last_word: cover property (@(posedge clk_i) issues && 32'(word_q) == Words - 1 && 32'(due) == WaveTokens - 1);

endmodule
