// An array for each slot, which holds the slot's page table or its prompt. A read shows its entry one cycle later.
module slot_table
  import isa_pkg::*;
  import hardwire_pkg::*;
  import chip_pkg::*;
#(
  parameter int unsigned Slots   = 2,
  parameter int unsigned Entries = 2,
  parameter int unsigned Values  = 2   // Every entry is less than this.
) (
  input  logic     clk_i,
  input  logic     write_i,
  input  payload_t payload_i,
  input  slot_t    slot_i,
  input  count_t   index_i,
  output count_t   value_o
);

  localparam int unsigned Bits = index_bits(Values);
  localparam int unsigned AddressBits = index_bits(Slots * Entries);

  function automatic logic [AddressBits-1:0] address_of(slot_t owner, count_t entry);
    return AddressBits'(32'(owner) * Entries + 32'(entry));
  endfunction

  logic [Bits-1:0] value;
  logic unused_high_bits;

  sram_macro #(.Bits(Bits), .Words(Slots * Entries)) u_entries (
    .clk_i, .read_enable_i(1'b1), .read_address_i(address_of(slot_i, index_i)), .read_data_o(value),
    .write_enable_i(write_i), .write_address_i(address_of(payload_i.slot, payload_i.index)),
    .write_data_i(Bits'(payload_i.value))
  );

  assign value_o = count_t'(value);
  assign unused_high_bits = ^(payload_i.value >> Bits);

endmodule
