// Follows the beats of a wave through one buffer of the wide store: Beats rows of each token in turn.
module wave_cursor
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Beats   = 1,
  parameter int unsigned Width   = 32,
  parameter int unsigned Address = 0,  // Where the first token's buffer starts.
  parameter int unsigned Stride  = 32
) (
  input  logic     clk_i,
  input  logic     rst_ni,
  input  logic     beat_i,
  input  tag_t     tag_i,
  output address_t address_o,
  output logic     last_row_o
);

  localparam int unsigned RowBits = index_bits(Beats);

  logic [RowBits-1:0] row_q;

  assign last_row_o = row_q == RowBits'(Beats - 1);
  assign address_o = address_t'(Address) + address_t'(tag_i) * address_t'(Stride)
      + address_t'(row_q) * address_t'(Width);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) row_q <= '0;
    else if (beat_i) row_q <= last_row_o ? '0 : row_q + 1'b1;
  end

endmodule
