// Holds the activations that the tiles take. A read gives ReadBlocks blocks from any address, one cycle later.
module block_store
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Lanes       = 2,  // A power of two from 2 up, and no less than the blocks of either port.
  parameter int unsigned Rows        = 2,
  parameter int unsigned ReadBlocks  = 2,
  parameter int unsigned WriteBlocks = 1
) (
  input  logic                     clk_i,
  input  address_t                 read_address_i,
  output block_t [ReadBlocks-1:0]  read_data_o,
  input  logic [WriteBlocks-1:0]   write_mask_i,
  input  address_t                 write_address_i,
  input  block_t [WriteBlocks-1:0] write_data_i
);

  localparam int unsigned Bits = $bits(block_t);
  localparam int unsigned LaneBits = $clog2(Lanes);

  address_t read_address[2], write_address[1];
  logic [Lanes-1:0] write_mask[1];
  logic [Lanes-1:0][Bits-1:0] rows[2], write_data[1], wanted, rotated;
  logic [LaneBits-1:0] offset_q;
  logic unused_lanes;

  assign read_address[0] = read_address_i;
  assign read_address[1] = read_address_i + address_t'(Lanes);
  assign write_address[0] = write_address_i;
  assign write_mask[0] = Lanes'(write_mask_i);
  assign write_data[0] = (Lanes * Bits)'(write_data_i);

  store #(.Bits(Bits), .Lanes(Lanes), .Rows(Rows), .Reads(2), .Writes(1)) u_store (
    .clk_i, .read_address_i(read_address), .read_data_o(rows),
    .write_mask_i(write_mask), .write_address_i(write_address), .write_data_i(write_data)
  );

  always_ff @(posedge clk_i) offset_q <= read_address_i[LaneBits-1:0];

  always_comb begin
    for (int lane = 0; lane < Lanes; lane++) wanted[lane] = lane < int'(offset_q) ? rows[1][lane] : rows[0][lane];
  end

  lane_rotator #(.Bits(Bits), .Lanes(Lanes)) u_rotator (.amount_i(-offset_q), .data_i(wanted), .data_o(rotated));

  assign read_data_o = (ReadBlocks * Bits)'(rotated);
  assign unused_lanes = ^(rotated >> ReadBlocks * Bits);

endmodule
