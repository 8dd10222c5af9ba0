// Makes the two lowest bits of a weight group's codes from one stored bit each, as models/isa/trellis.h does.
// Combinational.
module trellis_decoder
  import isa_pkg::BlockSize;
#(
  parameter int unsigned Outputs = 2
) (
  input  logic [Outputs-1:0][BlockSize-1:0]      path_i,
  output logic [1:0][Outputs-1:0][BlockSize-1:0] codes_o
);

  always_comb begin
    for (int o = 0; o < Outputs; o++) begin
      codes_o[0][o] = path_i[o] >> 2;
      codes_o[1][o] = path_i[o] ^ path_i[o] >> 1 ^ path_i[o] >> 3;
    end
  end

endmodule
