// A ROM that is read in order. A read's word shows one cycle later, and stays until the next read. A seek takes
// effect in the next cycle, so it may come with the last read from the old place.
module stream_rom
  import hardwire_pkg::*;
#(
  parameter int unsigned Bits = 64,
  parameter int unsigned Words = 16,
  parameter string Name = "stream",
  localparam int unsigned AddressBits = index_bits(Words)
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic                   seek_i,
  input  logic [AddressBits-1:0] address_i,
  input  logic                   read_i,
  output logic [Bits-1:0]        data_o,
  input  rom_test_t              test_i,
  output rom_test_t              test_o
);

  logic [AddressBits-1:0] address_q;

  always_ff @(posedge clk_i) begin
    if (seek_i) address_q <= address_i;
    else if (read_i) address_q <= address_q + 1'b1;
  end

  tested_rom #(.Bits(Bits), .Words(Words), .Name(Name)) u_rom (
    .clk_i, .rst_ni, .enable_i(read_i), .address_i(address_q), .data_o, .test_i, .test_o
  );

endmodule
