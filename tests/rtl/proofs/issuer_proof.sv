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

  localparam int unsigned Words = 4, Stride = 8;

  logic command_valid_o;
  command_t command_o;

  power_on u_power_on (.*);
  issuer #(.Words(Words), .WaveTokens(WaveTokens), .WideStride(Stride), .BlockStride(Stride)) u_dut (.*);

  typedef logic [$clog2(WaveTokens+1)-1:0] place_t;

  instruction_t instruction;
  logic [WaveTokens-1:0] needs, needs_q;
  logic [$clog2(Words)-1:0] word_q, fetched_q;
  place_t next_q, due, after_due;  // The first tag still to consider, and the first two that need the instruction.
  logic stopped_q, fresh_q, issues, offered_q;
  tag_t tag_q;
  token_t token_q;
  instruction_t instruction_q;
  logic in_its_buffers;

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

  always_comb begin
    in_its_buffers = command_o.result - instruction_q.result == address_t'(Stride * tag_q);
    for (int i = 0; i < Operands; i++) begin
      in_its_buffers &= command_o.operands[i] - instruction_q.operands[i] == address_t'(Stride * tag_q);
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) {stopped_q, offered_q} <= '0;
    else {stopped_q, offered_q} <= {stopped_q || !running_i, issues || (offered_q && !command_ready_i)};
  end

  always_ff @(posedge clk_i) begin
    needs_q <= needs;
    fresh_q <= !running_i || (issues && after_due == place_t'(WaveTokens));
    if (u_dut.u_program.enable_i) fetched_q <= u_dut.u_program.address_i;
    if (issues) {tag_q, next_q} <= {tag_t'(due), due + 1'b1};
    if (issues) {token_q, instruction_q} <= {tokens_i[32'(due)], instruction};
    if (!running_i) {word_q, next_q} <= '0;
    else if (issues && after_due == place_t'(WaveTokens)) {word_q, next_q} <= {word_q + 1'b1, place_t'(0)};
  end

  starts_stopped: assume property (@(posedge clk_i) running_i |-> stopped_q);
  wave_holds: assume property (@(posedge clk_i) running_i && !fresh_q |-> needs == needs_q);

  lemma_same_word: assert property (@(posedge clk_i) stopped_q |-> u_dut.word_q == word_q);
  lemma_fresh: assert property (@(posedge clk_i) stopped_q && fresh_q |-> next_q == '0);
  lemma_issued: assert property (@(posedge clk_i)
    stopped_q |-> u_dut.issued_q == (needs_q & ~({WaveTokens{1'b1}} << next_q)));

  issues_when_able: assert property (@(posedge clk_i) command_valid_o == offered_q);
  in_tag_order: assert property (@(posedge clk_i) offered_q |-> command_o.tag == tag_q);
  in_program_order: assert property (@(posedge clk_i) stopped_q |-> fetched_q == word_q);
  carries_the_token: assert property (@(posedge clk_i) offered_q |-> command_o.token == token_q);
  carries_the_operation: assert property (@(posedge clk_i)
    offered_q |-> command_o.operation == instruction_q.operation);
  uses_the_tokens_buffers: assert property (@(posedge clk_i) offered_q |-> in_its_buffers);

  last_word: cover property (@(posedge clk_i) issues && 32'(word_q) == Words - 1 && 32'(due) == WaveTokens - 1);

endmodule
