// Holds a wave's vectors. A read gives the row that holds its address, one cycle later. A write may start at any
// address, and a read in the next cycle sees it. Lanes is a power of two, and at least 2.
module store
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Bits   = 36,
  parameter int unsigned Lanes  = 32,
  parameter int unsigned Rows   = 2,
  parameter int unsigned Reads  = 1,
  parameter int unsigned Writes = 1
) (
  input  logic                       clk_i,
  input  address_t                   read_address_i [Reads],
  output logic [Lanes-1:0][Bits-1:0] read_data_o    [Reads],
  input  logic [Lanes-1:0]           write_mask_i   [Writes],
  input  address_t                   write_address_i[Writes],
  input  logic [Lanes-1:0][Bits-1:0] write_data_i   [Writes]
);

  localparam int unsigned LaneBits = $clog2(Lanes);
  localparam int unsigned RowBits = index_bits(Rows);

  logic [RowBits-1:0] read_row[Reads], write_row[2*Writes];
  logic [Lanes-1:0] write_mask[2*Writes];
  logic [Lanes-1:0][Bits-1:0] write_data[2*Writes];

  for (genvar port = 0; port < Reads; port++) begin : g_read
    assign read_row[port] = RowBits'(read_address_i[port] >> LaneBits);
  end

  // The lanes that wrap round go to the next row, so each lane still takes one value from a write.
  for (genvar port = 0; port < Writes; port++) begin : g_write
    logic [LaneBits-1:0] offset;
    logic [2*Lanes-1:0] mask;
    logic [Lanes*Bits-1:0] rotated;
    assign offset = write_address_i[port][LaneBits-1:0];
    assign mask = (2 * Lanes)'(write_mask_i[port]) << offset;

    lane_rotator #(.Bits(Bits), .Lanes(Lanes)) u_rotator (
      .amount_i(offset), .data_i(write_data_i[port]), .data_o(rotated)
    );

    for (genvar half = 0; half < 2; half++) begin : g_half
      address_t row;
      assign row = (write_address_i[port] >> LaneBits) + address_t'(half);
      assign write_row[2*port+half] = RowBits'(row);
      assign write_mask[2*port+half] = mask[half*Lanes+:Lanes];
      assign write_data[2*port+half] = rotated;

      assert property (@(posedge clk_i) |mask[half*Lanes+:Lanes] |-> row < address_t'(Rows))
        else $error("a write lies outside its store");
    end
  end

  store_macro #(.Bits(Bits), .Lanes(Lanes), .Rows(Rows), .Reads(Reads), .Writes(2 * Writes)) u_macro (
    .clk_i, .read_row_i(read_row), .read_data_o,
    .write_mask_i(write_mask), .write_row_i(write_row), .write_data_i(write_data)
  );

endmodule
