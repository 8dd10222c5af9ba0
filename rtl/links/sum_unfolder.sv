// Widens sum_folder's words. The lowest bit that any of their magnitudes uses comes one cycle before them.
module sum_unfolder
  import link_pkg::*;
#(
  parameter int unsigned Lanes = 2,
  parameter int unsigned Bits  = 31
) (
  input  logic                           clk_i,
  input  logic [Lanes-1:0][Bits-1:0]     words_i,
  input  place_t                         low_i,
  output logic [Lanes-1:0][WordBits-1:0] sums_o
);

  localparam int unsigned Turns = hardwire_pkg::ceil_div(WordBits, Bits - 1);

  logic [WordBits-1:0] window_q;

  always_ff @(posedge clk_i) window_q <= WordBits'({(Bits - 1){1'b1}}) << low_i;

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
    logic [WordBits-1:0] magnitude;

    assign magnitude = WordBits'({Turns{words_i[lane][Bits-2:0]}}) & window_q;
    assign sums_o[lane] = words_i[lane][Bits-1] ? -magnitude : magnitude;
  end

endmodule
