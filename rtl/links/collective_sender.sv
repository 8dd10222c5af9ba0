// Packs this die's part of a collective as the instruction before it writes that part: the embedding's values, a
// matrix's unrounded sums, or the head's candidates. `gathered_o` rises one cycle after the last token's `done_i`.
//
// A message of narrow sums opens with each token's range. The sums are also kept whole. After `repeat_i` they are all
// read again, a row in each cycle, and the escaped tokens' make a second message, gathered three cycles after the last.
module collective_sender
  import isa_pkg::*;
  import hardwire_pkg::*;
  import link_pkg::*;
#(
  parameter int unsigned PacketBytes = 236,
  parameter int unsigned Width       = 32,
  parameter int unsigned WaveTokens  = 2,
  parameter int unsigned MessageBits = 8192,
  parameter int unsigned Rows        = 2,
  parameter int unsigned SumBitsA    = 30,
  parameter int unsigned SumBitsB    = 31
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  token_t                         tokens_i[WaveTokens],
  input  logic [WaveTokens-1:0]          present_i,

  input  format_e                        format_i,
  input  logic [Width-1:0]               mask_i,
  input  wide_t [Width-1:0]              row_i,
  input  logic [Width-1:0][WordBits-1:0] sums_i,
  input  logic                           done_i,

  output format_e                        format_o,  // Holds until the next collective's first token is done.
  output count_t                         ranges_bits_o,
  output logic                           gathered_o,
  input  logic                           send_i,

  input  logic                           repeat_i,
  input  logic [WaveTokens-1:0]          escaped_i,

  output logic                           valid_o,
  input  logic                           ready_i,
  output piece_t                         piece_o
);

  localparam int unsigned FieldBits = Width * WordBits;
  localparam int unsigned TagBits = index_bits(WaveTokens);

  logic [$clog2(WaveTokens+1)-1:0] done_q, taking_part;
  logic writing, produced, repeating, repeated, repeated_q, unused_room;
  count_t lanes, bits;
  logic [FieldBits-1:0] field;
  logic [Width-1:0][SumBitsA-1:0] words_a;
  logic [Width-1:0][SumBitsB-1:0] words_b;
  logic [Width-1:0][WordBits-1:0] kept;
  range_t [WaveTokens-1:0] ranges;
  piece_t piece;

  always_comb begin
    {taking_part, ranges_bits_o, lanes} = '0;
    for (int tag = 0; tag < WaveTokens; tag++) begin
      if (present_i[tag] && (tokens_i[tag].samples || format_o != AsCandidates)) taking_part++;
      if (present_i[tag]) ranges_bits_o += count_t'($bits(range_t));
    end
    for (int lane = 0; lane < Width; lane++) lanes += count_t'(mask_i[lane]);
  end

  assign writing = mask_i[0] && format_i != Unsent;
  assign produced = done_i && format_i != Unsent;
  assign gathered_o = repeated_q || (done_q != '0 && done_q == taking_part);

  sum_folder #(.Lanes(Width), .Bits(SumBitsA)) u_folder_a (.sums_i, .words_o(words_a));
  sum_folder #(.Lanes(Width), .Bits(SumBitsB)) u_folder_b (.sums_i, .words_o(words_b));

  always_comb begin
    unique case (writing ? format_i : Unsent)
      AsValues: {bits, field} = {count_t'(Width * WideBits), FieldBits'(row_i)};
      AsCandidates: {bits, field} = {count_t'(WordBits), FieldBits'(row_i)};  // The logit, then the id's low bits.
      AsSums: {bits, field} = {lanes * count_t'(WordBits), sums_i};
      AsNarrowA: {bits, field} = {lanes * count_t'(SumBitsA), FieldBits'(words_a)};
      AsNarrowB: {bits, field} = {lanes * count_t'(SumBitsB), FieldBits'(words_b)};
      default: {bits, field} = {count_t'(FieldBits), kept};
    endcase
  end

  link_outbox #(.PacketBytes(PacketBytes), .FieldBits(FieldBits), .MessageBits(MessageBits)) u_outbox (
    .clk_i, .rst_ni, .room_o(unused_room), .append_i(writing || repeating),
    .skip_i(writing && is_narrow(format_i) ? ranges_bits_o : '0), .bits_i(bits), .field_i(field), .flush_i(send_i),
    .valid_o, .ready_i, .piece_o(piece)
  );

  always_comb begin
    piece_o = piece;
    piece_o.payload |= PayloadBits'(ranges);
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) {done_q, repeated_q} <= '0;
    else if (send_i) {done_q, repeated_q} <= '0;
    else {done_q, repeated_q} <= {done_q + $bits(done_q)'(produced), repeated_q || repeated};
  end

  always_ff @(posedge clk_i) if (produced) format_o <= format_i;

  sum_keeper #(.Width(Width), .WaveTokens(WaveTokens), .Rows(Rows)) u_keeper (
    .clk_i, .rst_ni, .present_i, .mask_i(is_narrow(format_i) ? mask_i : '0), .lanes_i(lanes), .tag_i(TagBits'(done_q)),
    .sums_i, .ranges_o(ranges), .sent_i(valid_o && ready_i), .repeat_i, .escaped_i, .valid_o(repeating), .sums_o(kept),
    .done_o(repeated)
  );

endmodule
