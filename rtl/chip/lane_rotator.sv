// Moves lane i to lane i + amount, wrapping round. Lanes is a power of two. Combinational.
module lane_rotator #(
  parameter  int unsigned Bits       = 36,
  parameter  int unsigned Lanes      = 32,
  localparam int unsigned AmountBits = $clog2(Lanes)
) (
  input  logic [AmountBits-1:0] amount_i,
  input  logic [Lanes*Bits-1:0] data_i,
  output logic [Lanes*Bits-1:0] data_o
);

  always_comb begin
    data_o = data_i;
    for (int level = 0; level < AmountBits; level++) begin
      if (amount_i[level]) data_o = (data_o << (Bits << level)) | (data_o >> (Lanes * Bits - (Bits << level)));
    end
  end

endmodule
