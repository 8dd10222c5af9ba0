// Walks along a vector, a row of Width values at a time. Shows the first row in the cycle after `start_i`.
module vector_cursor
  import isa_pkg::*;
#(
  parameter int unsigned Width = 32
) (
  input  logic             clk_i,
  input  logic             start_i,
  input  count_t           values_i,
  input  logic             advance_i,
  output logic [Width-1:0] mask_o,  // The lanes that lie within the vector.
  output logic             last_o
);

  localparam int unsigned LaneBits = $clog2(Width);
  localparam int unsigned RowBits = $bits(count_t) - LaneBits;

  logic [RowBits-1:0] rows_after_q;
  logic [LaneBits-1:0] last_lane_q;

  always_ff @(posedge clk_i) begin
    if (start_i) {rows_after_q, last_lane_q} <= values_i - 1'b1;
    else if (advance_i) rows_after_q <= rows_after_q - 1'b1;
  end

  assign last_o = rows_after_q == '0;
  always_comb for (int i = 0; i < Width; i++) mask_o[i] = !last_o || i <= int'(last_lane_q);

endmodule
