// An SRAM with one read port and one write port, to be replaced with a foundry's. A word shows one cycle after it is
// read, and stays until the next read. Reading a word in the cycle that writes it gives the old contents.
module sram_macro #(
  parameter  int unsigned Bits        = 8,
  parameter  int unsigned Words       = 2,
  localparam int unsigned AddressBits = Words > 1 ? $clog2(Words) : 1
) (
  input  logic                   clk_i,
  input  logic                   read_enable_i,
  input  logic [AddressBits-1:0] read_address_i,
  output logic [Bits-1:0]        read_data_o,
  input  logic                   write_enable_i,
  input  logic [AddressBits-1:0] write_address_i,
  input  logic [Bits-1:0]        write_data_i
);

  logic [Bits-1:0] words[Words];

  always_ff @(posedge clk_i) begin
    if (read_enable_i) read_data_o <= words[read_address_i];
    if (write_enable_i) words[write_address_i] <= write_data_i;
  end

endmodule
