// Packs this die's part of a collective as the instruction before it writes that part: the embedding's values, a
// matrix's unrounded sums, or the head's candidates. `gathered_o` rises one cycle after the last token's `done_i`.
//
// A message of narrow sums opens with each token's range. The sums are also kept whole. After `repeat_i` they are all
// read again, a row in each cycle, and the escaped tokens' make a second message, gathered six cycles after the last.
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

  logic [$clog2(WaveTokens+1)-1:0] done_q, present_q, sampling_q;
  logic [$clog2(Width+1)-1:0] lanes;
  logic [WaveTokens-1:0] samples;
  logic writing, produced, repeating, repeated, repeated_q, append_q, unused_room;
  count_t skip, bits_q;
  logic [FieldBits-1:0] field_q;
  logic [Width-1:0][SumBitsA-1:0] words_a;
  logic [Width-1:0][SumBitsB-1:0] words_b;
  logic [Width-1:0][WordBits-1:0] kept;
  range_t [WaveTokens-1:0] ranges;
  piece_t piece;

  always_comb for (int tag = 0; tag < WaveTokens; tag++) samples[tag] = tokens_i[tag].samples;
  assign lanes = $bits(lanes)'($countones(mask_i));
  assign ranges_bits_o = count_t'(present_q) * count_t'($bits(range_t));
  assign writing = mask_i[0] && format_i != Unsent;
  assign skip = is_narrow(format_i) && writing ? count_t'($countones(present_i) * $bits(range_t)) : '0;
  assign produced = done_i && format_i != Unsent;
  assign gathered_o = repeated_q || (done_q != '0 && done_q == (format_o == AsCandidates ? sampling_q : present_q));

  sum_folder #(.Lanes(Width), .Bits(SumBitsA)) u_folder_a (.sums_i, .words_o(words_a));
  sum_folder #(.Lanes(Width), .Bits(SumBitsB)) u_folder_b (.sums_i, .words_o(words_b));

  always_ff @(posedge clk_i) begin
    present_q <= $bits(present_q)'($countones(present_i));
    sampling_q <= $bits(sampling_q)'($countones(present_i & samples));
    unique case (writing ? format_i : Unsent)
      AsValues: {bits_q, field_q} <= {count_t'(Width * WideBits), FieldBits'(row_i)};
      AsCandidates: {bits_q, field_q} <= {count_t'(WordBits), FieldBits'(row_i)};  // The logit, then the id's low bits.
      AsSums: {bits_q, field_q} <= {count_t'(lanes * WordBits), sums_i};
      AsNarrowA: {bits_q, field_q} <= {count_t'(lanes * SumBitsA), FieldBits'(words_a)};
      AsNarrowB: {bits_q, field_q} <= {count_t'(lanes * SumBitsB), FieldBits'(words_b)};
      default: {bits_q, field_q} <= {count_t'(FieldBits), kept};
    endcase
  end

  link_outbox #(.PacketBytes(PacketBytes), .FieldBits(FieldBits), .MessageBits(MessageBits)) u_outbox (
    .clk_i, .rst_ni, .room_o(unused_room), .append_i(append_q), .skip_i(skip),
    .bits_i(bits_q), .field_i(field_q), .flush_i(send_i),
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

  valid_line u_append (.clk_i, .rst_ni, .data_i(writing || repeating), .data_o(append_q));

  always_ff @(posedge clk_i) if (produced) format_o <= format_i;

  sum_keeper #(.Width(Width), .WaveTokens(WaveTokens), .Rows(Rows)) u_keeper (
    .clk_i, .rst_ni, .present_i, .mask_i(is_narrow(format_i) ? mask_i : '0), .lanes_i(count_t'(lanes)),
    .tag_i(TagBits'(done_q)), .sums_i, .ranges_o(ranges), .sent_i(valid_o && ready_i), .repeat_i, .escaped_i,
    .valid_o(repeating), .sums_o(kept), .done_o(repeated)
  );

endmodule
