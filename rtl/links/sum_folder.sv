// Narrows partial sums to words of Bits, without rounding.
//
// A word is a sign, and a magnitude whose bit i lies at i modulo Bits - 1. So a sum can be sent before its range is
// known. If the magnitudes use no more than Bits - 1 consecutive bits, the lowest of those is all that widening needs.
module sum_folder
  import link_pkg::*;
#(
  parameter int unsigned Lanes = 2,
  parameter int unsigned Bits  = 31
) (
  input  logic [Lanes-1:0][WordBits-1:0] sums_i,
  output logic [Lanes-1:0][Bits-1:0]     words_o
);

  localparam int unsigned Turns = hardwire_pkg::ceil_div(WordBits, Bits - 1);

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
    logic [Turns-1:0][Bits-2:0] turns;
    logic [Bits-2:0] folded;

    assign turns = $bits(turns)'(magnitude_of(sums_i[lane]));
    assign words_o[lane] = {sums_i[lane][WordBits-1], folded};

    always_comb begin
      folded = '0;
      for (int turn = 0; turn < Turns; turn++) folded |= turns[turn];
    end
  end

endmodule
