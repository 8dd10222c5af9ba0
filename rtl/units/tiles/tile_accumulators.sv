// For each output, sums (dot * scale) << exponent over a pass. Takes operands every cycle. A pass's sums show two
// cycles after its last cycle, and stay until the next pass's do.
module tile_accumulators
  import isa_pkg::*;
  import hardwire_pkg::*;
  import tile_pkg::*;
#(
  parameter int unsigned Outputs = 2,
  parameter int unsigned SumBits = 62
) (
  input  logic                                   clk_i,
  input  logic                                   first_i,
  input  logic                                   last_i,
  input  logic                                   active_i,  // Otherwise the operands are garbage.
  input  logic [Outputs-1:0][DotBits-1:0]        dots_i,
  input  logic [Outputs-1:0][GroupScaleBits-1:0] scales_i,
  input  block_shift_t                           exponent_i,
  output logic [Outputs-1:0][SumBits-1:0]        sums_o
);

  localparam int unsigned TermBits = DotBits + GroupScaleBits - 1;  // A dot product never reaches -2^19.

  logic first_q, last_q;
  block_shift_t exponent_q;
  logic [Outputs-1:0][TermBits-1:0] terms_d, terms_q;
  logic [Outputs-1:0][SumBits-1:0] sums_d, sums_q;

  always_comb begin
    for (int o = 0; o < Outputs; o++) begin
      terms_d[o] = TermBits'(signed'(dots_i[o])) * TermBits'(signed'(scales_i[o]));
      if (!active_i) terms_d[o] = '0;
    end
  end

  always_comb begin
    for (int o = 0; o < Outputs; o++) begin
      sums_d[o] = (first_q ? '0 : sums_q[o]) + (SumBits'(signed'(terms_q[o])) << exponent_q);
    end
  end

  always_ff @(posedge clk_i) begin
    first_q <= first_i;
    last_q <= last_i;
    exponent_q <= exponent_i;
    terms_q <= terms_d;
    sums_q <= sums_d;
    if (last_q) sums_o <= sums_d;
  end

endmodule
