// A priority encoder: the index of the lowest set bit, or 0 if no bit is set. Combinational.
module first_one #(
  parameter  int unsigned Bits      = 2,
  localparam int unsigned IndexBits = hardwire_pkg::index_bits(Bits)
) (
  input  logic [Bits-1:0]      bits_i,
  output logic [IndexBits-1:0] index_o
);

  logic [Bits-1:0] lowest;
  assign lowest = bits_i & -bits_i;

  always_comb begin
    index_o = '0;
    for (int i = 0; i < Bits; i++) if (lowest[i]) index_o |= IndexBits'(i);
  end

endmodule
