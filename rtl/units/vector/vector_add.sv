// The saturated sum of two rows. Takes rows every cycle; the result shows one cycle later.
module vector_add
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Width = 32
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  logic              valid_i,
  input  wide_t [Width-1:0] a_i,
  input  wide_t [Width-1:0] b_i,
  output logic              valid_o,
  output wide_t [Width-1:0] row_o
);

  localparam int unsigned SumBits = WideBits + 1;

  logic [Width-1:0][SumBits-1:0] sum;
  wide_t [Width-1:0] row_d;

  always_comb for (int i = 0; i < Width; i++) sum[i] = SumBits'(signed'(a_i[i])) + SumBits'(signed'(b_i[i]));

  saturate #(.Lanes(Width), .InBits(SumBits)) u_saturate (.value_i(sum), .value_o(row_d));

  always_ff @(posedge clk_i) row_o <= row_d;

  valid_line #(.Cycles(1)) u_valid (.clk_i, .rst_ni, .data_i(valid_i), .data_o(valid_o));

endmodule
