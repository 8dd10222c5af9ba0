// Runs a stage's program on a wave. The first command is offered 2 cycles after the wave's last beat, a waiting command
// 2 cycles after the last done that it waits for, and `finished_o` rises 1 cycle after the last done of all.
module sequencer
  import isa_pkg::*;
  import chip_pkg::*;
#(
  parameter int unsigned Stage       = 0,
  parameter int unsigned Units       = 4,
  parameter step_t [3:0] Words       = {4{16'd2}},  // The length of each unit's program.
  parameter int unsigned Steps       = 4,  // The instructions for a token that samples.
  parameter int unsigned PromptSteps = 2,  // The instructions for a token that does not.
  parameter int unsigned WaveTokens  = 2,
  parameter int unsigned WideStride  = 32,
  parameter int unsigned BlockStride = 2
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic                  running_i,
  input  logic [WaveTokens-1:0] present_i,
  input  token_t                tokens_i  [WaveTokens],
  output logic                  finished_o,
  output unit_request_t         request_o [Units],
  input  unit_response_t        response_i[Units]
);

  // The scoreboard is one counter for each token. No later instruction starts before a waiting one, so a count of N
  // finished instructions means that exactly the first N are done.
  step_t finished[WaveTokens];
  logic [WaveTokens-1:0] complete;

  for (genvar tag = 0; tag < WaveTokens; tag++) begin : g_token
    logic [$clog2(Steps+1)-1:0] count_d, count_q;

    always_comb begin
      count_d = count_q;
      for (int unit = 0; unit < Units; unit++) begin
        if (response_i[unit].done && response_i[unit].done_tag == tag_t'(tag)) count_d++;
      end
    end

    always_ff @(posedge clk_i) count_q <= running_i ? count_d : '0;

    assign finished[tag] = step_t'(count_q);
    assign complete[tag] = !present_i[tag] || finished[tag] == step_t'(tokens_i[tag].samples ? Steps : PromptSteps);
  end

  assign finished_o = running_i && &complete;

  for (genvar unit = 0; unit < Units; unit++) begin : g_unit
    issuer #(
      .Stage(Stage), .Unit(unit), .Words(int'(Words[unit])), .WaveTokens(WaveTokens),
      .WideStride(WideStride), .BlockStride(BlockStride)
    ) u_issuer (
      .clk_i, .rst_ni, .running_i, .present_i, .tokens_i, .finished_i(finished),
      .command_valid_o(request_o[unit].valid), .command_ready_i(response_i[unit].ready),
      .command_o(request_o[unit].command)
    );

    always @(posedge clk_i) begin
      if (response_i[unit].done) assert (running_i && !finished_o) else $error("a unit is done with no command");
    end
  end

endmodule
