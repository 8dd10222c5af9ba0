// Ethernet's CRC-32, of the data's bits from the lowest up. It is 0 without `enable_i`, so an idle link costs no power.
module link_crc #(
  parameter int unsigned Bits = 72
) (
  input  logic            enable_i,
  input  logic [Bits-1:0] data_i,
  output logic [31:0]     crc_o
);

  always_comb begin
    crc_o = '1;
    if (enable_i) for (int i = 0; i < Bits; i++) crc_o = crc_o >> 1 ^ (crc_o[0] != data_i[i] ? 32'hedb8_8320 : '0);
    crc_o = ~crc_o;
  end

endmodule
