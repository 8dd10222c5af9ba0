// length(x) in each lane: the number of bits up to the highest one. Combinational.
module bit_length #(
  parameter int unsigned Lanes = 1,
  parameter int unsigned Bits = 36,
  localparam int unsigned LengthBits = $clog2(Bits + 1)
) (
  input  logic [Lanes-1:0][Bits-1:0]       value_i,
  output logic [Lanes-1:0][LengthBits-1:0] length_o
);

  // The places at which a highest one gives a length with this bit set.
  function automatic logic [LengthBits-1:0][Bits-1:0] places();
    for (int place = 0; place < Bits; place++) begin
      for (int b = 0; b < LengthBits; b++) places[b][place] = 1'((place + 1) >> b);
    end
  endfunction

  localparam logic [LengthBits-1:0][Bits-1:0] Places = places();

  // Finds the highest one and encodes it, so that no bit of the length waits for another.
  function automatic logic [LengthBits-1:0] length(logic [Bits-1:0] value);
    logic [Bits-1:0] below = value >> 1;
    for (int step = 0; step < $clog2(Bits); step++) below |= below >> (1 << step);
    for (int b = 0; b < LengthBits; b++) length[b] = |(value & ~below & Places[b]);
  endfunction

  always_comb for (int i = 0; i < Lanes; i++) length_o[i] = length(value_i[i]);

endmodule
