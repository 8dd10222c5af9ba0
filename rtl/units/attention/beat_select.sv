// One beat of a vector: its values from beat * Lanes on. Lanes beyond the end repeat the first beat. Combinational.
module beat_select #(
  parameter int unsigned Count    = 3,
  parameter int unsigned Lanes    = 2,
  parameter int unsigned Bits     = 8,
  parameter int unsigned BeatBits = 1
) (
  input  logic [BeatBits-1:0]        beat_i,
  input  logic [Count-1:0][Bits-1:0] values_i,
  output logic [Lanes-1:0][Bits-1:0] values_o
);

  always_comb begin
    values_o = values_i[Lanes-1:0];
    for (int i = 0; i < Count; i++) if (beat_i == BeatBits'(i / Lanes)) values_o[i%Lanes] = values_i[i];
  end

endmodule
