// Ethernet's CRC-32, of the data's bits from the lowest up, or 0 without `enable_i`. Combinational: each bit of the
// CRC is the parity of some of the data's bits.
module link_crc #(
  parameter int unsigned Bits = 72  // At least 32.
) (
  input  logic            enable_i,
  input  logic [Bits-1:0] data_i,
  output logic [31:0]     crc_o
);

  localparam logic [31:0] Polynomial = 32'hedb8_8320;

  typedef logic [31:0][Bits-1:0] taps_t;

  // What a single 1 at each place of the data leaves in each bit of the CRC's shift register.
  function automatic taps_t impulse_responses();
    logic [31:0] register = 32'd1;
    logic [Bits:0] feedback = '0, response = '0;
    for (int i = Bits; i >= 0; i--) begin
      feedback[i] = register[0];
      register = register >> 1 ^ (register[0] ? Polynomial : '0);
    end
    for (int j = 31; j >= 0; j--) begin
      response = (Polynomial[j] ? response ^ feedback : response) >> 1;
      impulse_responses[j] = response[Bits-1:0];
    end
  endfunction

  localparam taps_t Taps = impulse_responses();

  // A register that starts at all ones inverts the data's first 32 bits.
  always_comb begin
    crc_o = '0;
    if (enable_i) for (int j = 0; j < 32; j++) crc_o[j] = ~^((data_i ^ Bits'(32'hffff_ffff)) & Taps[j]);
  end

endmodule
