// An SRAM with write-through: a word shows one cycle after it is read, with any write to it in the cycle of the read.
module link_buffer #(
  parameter int unsigned Bits        = 8,
  parameter int unsigned AddressBits = 1
) (
  input  logic                   clk_i,
  input  logic                   write_i,
  input  logic [AddressBits-1:0] write_address_i,
  input  logic [Bits-1:0]        write_data_i,
  input  logic [AddressBits-1:0] read_address_i,
  output logic [Bits-1:0]        read_data_o
);

  logic bypass_q;
  logic [Bits-1:0] stored, written_q;

  sram_macro #(.Bits(Bits), .Words(2 ** AddressBits)) u_words (
    .clk_i, .read_enable_i(1'b1), .read_address_i, .read_data_o(stored),
    .write_enable_i(write_i), .write_address_i, .write_data_i
  );

  always_ff @(posedge clk_i) begin
    bypass_q <= write_i && write_address_i == read_address_i;
    if (write_i) written_q <= write_data_i;
  end

  assign read_data_o = bypass_q ? written_q : stored;

endmodule
