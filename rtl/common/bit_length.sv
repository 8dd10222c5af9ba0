// length(x) in each lane: the number of bits up to the highest one. Combinational.
module bit_length #(
  parameter int unsigned Lanes = 1,
  parameter int unsigned Bits = 36,
  localparam int unsigned LengthBits = $clog2(Bits + 1)
) (
  input  logic [Lanes-1:0][Bits-1:0]       value_i,
  output logic [Lanes-1:0][LengthBits-1:0] length_o
);

  // A binary search, so that the depth is logarithmic.
  function automatic logic [LengthBits-1:0] length(logic [Bits-1:0] value);
    logic [Bits:0] rest = {value, 1'b1};
    for (int step = LengthBits - 1; step >= 0; step--) begin
      length[step] = |(rest >> (1 << step));
      rest = length[step] ? rest >> (1 << step) : rest;
      rest &= ~({(Bits + 1) {1'b1}} << (1 << step));
    end
  endfunction

  always_comb for (int i = 0; i < Lanes; i++) length_o[i] = length(value_i[i]);

endmodule
