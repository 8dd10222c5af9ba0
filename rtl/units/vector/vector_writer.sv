// Stores a result's rows, as wide values or as blocks, in the cycle that each arrives. `done_o` goes with the last.
module vector_writer
  import isa_pkg::*;
#(
  parameter int unsigned Width = 32,
  localparam int unsigned Blocks = Width / BlockSize
) (
  input  logic              clk_i,
  input  logic              start_i,
  input  address_t          first_i,
  input  count_t            values_i,
  input  logic              wide_valid_i,
  input  logic              blocks_valid_i,
  output address_t          address_o,
  output logic [Width-1:0]  wide_mask_o,
  output logic [Blocks-1:0] block_mask_o,
  output logic              done_o
);

  logic writing, last;
  logic [Width-1:0] mask;

  vector_cursor #(.Width(Width)) u_cursor (
    .clk_i, .start_i, .values_i, .advance_i(writing), .mask_o(mask), .last_o(last)
  );

  assign writing = wide_valid_i || blocks_valid_i;
  assign done_o = writing && last;
  assign wide_mask_o = wide_valid_i ? mask : '0;
  always_comb for (int i = 0; i < Blocks; i++) block_mask_o[i] = blocks_valid_i && mask[i*BlockSize];

  always_ff @(posedge clk_i) begin
    if (start_i) address_o <= first_i;
    else if (writing) address_o <= address_o + address_t'(wide_valid_i ? Width : Blocks);
  end

endmodule
