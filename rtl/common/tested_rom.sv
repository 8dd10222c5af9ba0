// A rom_macro with built-in self-test. All such ROMs form one chain, from the host's registers and back.
//
// A pulse of `start` runs down the chain. Each ROM then reads all its words, and feeds them to its multiple-input
// signature register (MISR), a slice of SignatureBits in each cycle. Its last input is the signature of the ROMs before
// it, once they are `done`. During a test, the ROM ignores `enable_i` and `address_i`.
module tested_rom
  import hardwire_pkg::*;
#(
  parameter  int unsigned Bits        = 8,
  parameter  int unsigned Words       = 2,
  parameter  string       Name        = "rom",
  localparam int unsigned AddressBits = index_bits(Words)
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic                   enable_i,
  input  logic [AddressBits-1:0] address_i,
  output logic [Bits-1:0]        data_o,
  input  rom_test_t              test_i,
  output rom_test_t              test_o
);

  localparam int unsigned Slices = ceil_div(Bits, SignatureBits);
  localparam logic [SignatureBits-1:0] Polynomial = 32'h04c1_1db7;  // CRC-32's, which is primitive.

  logic start_q, reading_q, signing_q, waiting_q, done_q, last_slice, merge;
  logic [AddressBits-1:0] address_q;
  logic [index_bits(Slices)-1:0] slice_q, shown_slice_q;
  logic [Slices-1:0][SignatureBits-1:0] slices;
  logic [SignatureBits-1:0] signature_q;

  rom_macro #(.Bits(Bits), .Words(Words), .Name(Name)) u_rom (
    .clk_i, .enable_i(enable_i || reading_q), .address_i(reading_q ? address_q : address_i), .data_o
  );

  assign slices = $bits(slices)'(data_o);
  assign last_slice = 32'(slice_q) == Slices - 1;
  assign merge = waiting_q && !signing_q && test_i.done;
  assign test_o = '{start: start_q, done: done_q, signature: signature_q};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {start_q, reading_q, signing_q, waiting_q, done_q} <= '0;
    end else begin
      start_q <= test_i.start;
      reading_q <= test_i.start || (reading_q && !(last_slice && 32'(address_q) == Words - 1));
      signing_q <= reading_q;
      waiting_q <= signing_q || (waiting_q && !merge);
      done_q <= !test_i.start && (done_q || merge);
    end
  end

  always_ff @(posedge clk_i) begin
    shown_slice_q <= slice_q;
    if (test_i.start) {address_q, slice_q} <= '0;
    else if (reading_q && last_slice) {address_q, slice_q} <= {address_q + 1'b1, $bits(slice_q)'(0)};
    else if (reading_q) slice_q <= slice_q + 1'b1;

    if (test_i.start) begin
      signature_q <= '0;
    end else if (signing_q || merge) begin
      signature_q <= signature_q << 1 ^ (signature_q[SignatureBits-1] ? Polynomial : '0)
          ^ (signing_q ? slices[shown_slice_q] : test_i.signature);
    end
  end

endmodule
