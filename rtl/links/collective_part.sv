// One die's part of a collective, on its way in: its message, and any second message with escaped tokens' whole sums.
// With `open_i` it reads the ranges that open a message of narrow sums. With `read_i` it gives the next row.
module collective_part
  import isa_pkg::*;
  import hardwire_pkg::*;
  import link_pkg::*;
#(
  parameter  int unsigned PacketBytes = 236,
  parameter  int unsigned Width       = 32,
  parameter  int unsigned WaveTokens  = 2,
  parameter  int unsigned MessageBits = 8192,
  parameter  int unsigned Candidates  = 4,
  parameter  int unsigned SumBitsA    = 30,
  parameter  int unsigned SumBitsB    = 31,
  localparam int unsigned Words       = Width > Candidates ? Width : Candidates,
  localparam int unsigned FieldBits   = WordBits * (Words > WaveTokens ? Words : WaveTokens)
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  format_e                           format_i,
  input  count_t                            ranges_bits_i,

  input  logic                              second_i,  // The pieces, and `whole_o`, are those of the second message.
  input  logic                              valid_i,
  input  piece_t                            piece_i,
  output logic                              whole_o,

  input  logic                              open_i,
  output range_t [WaveTokens-1:0]           ranges_o,

  input  logic                              read_i,
  input  logic [index_bits(WaveTokens)-1:0] tag_i,
  input  logic                              escaped_i,
  input  logic                              gives_i,  // The row of a gather comes from this die.
  input  logic                              last_row_i,
  output logic [Width*WordBits-1:0]         field_o,
  output logic [Width-1:0][WordBits-1:0]    sums_o,
  output logic                              last_o
);

  logic first_whole, second_whole, unused_last, unused_high_bits;
  logic [1:0] ready;
  count_t given_q, bits;
  logic [FieldBits-1:0] field;
  logic [Width-1:0][WordBits-1:0] whole_sums, sums_a, sums_b;

  assign whole_o = second_i ? second_whole : first_whole;
  assign field_o = $bits(field_o)'(field);
  assign unused_high_bits = ^field;

  // With a token's last candidate, the list skips to the next token.
  always_comb begin
    unique case (format_i)
      AsValues: bits = gives_i ? count_t'(Width * WideBits) : '0;
      AsCandidates: bits = (last_row_i ? count_t'(Candidates) - given_q : count_t'(gives_i)) * count_t'(WordBits);
      AsNarrowA: bits = count_t'(Width * SumBitsA);
      AsNarrowB: bits = count_t'(Width * SumBitsB);
      default: bits = count_t'(Width * WordBits);
    endcase
  end

  always_ff @(posedge clk_i) begin
    given_q <= read_i && !last_row_i ? given_q + count_t'(gives_i) : '0;
    if (open_i) ranges_o <= $bits(ranges_o)'(field);
  end

  link_inbox #(.PacketBytes(PacketBytes), .FieldBits(FieldBits), .MessageBits(MessageBits)) u_first (
    .clk_i, .rst_ni, .valid_i(valid_i && !second_i), .ready_o(ready[0]), .piece_i, .valid_o(first_whole),
    .take_i(read_i || open_i), .bits_i(open_i ? ranges_bits_i : bits), .field_o(field), .last_o
  );
  link_inbox #(.PacketBytes(PacketBytes), .FieldBits(Width * WordBits), .MessageBits(MessageBits)) u_second (
    .clk_i, .rst_ni, .valid_i(valid_i && second_i), .ready_o(ready[1]), .piece_i, .valid_o(second_whole),
    .take_i(read_i && escaped_i), .bits_i(count_t'(Width * WordBits)), .field_o(whole_sums), .last_o(unused_last)
  );

  sum_unfolder #(.Lanes(Width), .Bits(SumBitsA)) u_unfolder_a (
    .words_i((Width * SumBitsA)'(field)), .low_i(ranges_o[tag_i].low), .sums_o(sums_a)
  );
  sum_unfolder #(.Lanes(Width), .Bits(SumBitsB)) u_unfolder_b (
    .words_i((Width * SumBitsB)'(field)), .low_i(ranges_o[tag_i].low), .sums_o(sums_b)
  );

  assign sums_o = escaped_i ? whole_sums : format_i == AsNarrowA ? sums_a : format_i == AsNarrowB ? sums_b : field_o;

  assert property (@(posedge clk_i) valid_i |-> ready[second_i]) else $error("a collective's inbox is full");

endmodule
