// Reads both dies' parts of a collective, and gives a row of the result in every cycle: the total of their sums,
// die 0's values and then die 1's, or the better of their next candidates.
//
// `arrived_o` comes one cycle after the last piece of both messages. In the next cycle the rows start, or, if the
// ranges show that some tokens' sums do not fit their words, `repeat_o` asks for second messages. The rows then
// start one cycle after `arrived_o` has come again.
module collective_reader
  import isa_pkg::*;
  import hardwire_pkg::*;
  import link_pkg::*;
#(
  parameter int unsigned PacketBytes = 236,
  parameter int unsigned Width       = 32,
  parameter int unsigned WaveTokens  = 2,
  parameter int unsigned MessageBits = 8192,
  parameter int unsigned Rows        = 2,   // Of a vector. An even number.
  parameter int unsigned Candidates  = 4,
  parameter int unsigned HeadShare   = 50,  // The id of die 1's first logit.
  parameter int unsigned SumBitsA    = 30,
  parameter int unsigned SumBitsB    = 31
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  format_e                        format_i,
  input  count_t                         ranges_bits_i,
  input  logic [WaveTokens-1:0]          present_i,

  input  logic [1:0]                     valid_i,  // For each die.
  input  piece_t [1:0]                   piece_i,

  output logic                           arrived_o,
  output logic                           repeat_o,
  output logic [WaveTokens-1:0]          escaped_o,
  output logic                           valid_o,
  output count_t                         row_o,  // Within its token.
  output logic                           last_row_o,
  output logic                           last_o,
  output logic [Width-1:0][WordBits-1:0] words_o  // One cycle after the others.
);

  typedef enum logic [1:0] {First, Opened, Second, Reading} state_e;
  typedef logic signed [WordBits-1:0] word_t;
  typedef struct packed {
    logic [WordBits-WideBits-1:0] id;
    wide_t logit;
  } candidate_t;

  state_e state_q;
  logic giver, unused_last;
  logic [1:0] whole, last;
  logic [index_bits(WaveTokens)-1:0] tag_q;
  range_t [1:0][WaveTokens-1:0] ranges;
  logic [1:0][Width*WordBits-1:0] fields;
  logic [1:0][Width-1:0][WordBits-1:0] sums;
  candidate_t [1:0] candidates;

  // A word must hold both dies' range, a carry and a sign. Sums that are all zero have no range.
  place_t widest;

  assign widest = place_t'((format_i == AsNarrowA ? SumBitsA : SumBitsB) - 2);

  for (genvar tag = 0; tag < WaveTokens; tag++) begin : g_token
    range_t a, b;
    place_t low, high;
    logic unused_spare;

    assign unused_spare = ^{a.spare, b.spare};
    assign {a, b} = {ranges[0][tag], ranges[1][tag]};
    assign low = a.high == '0 || (b.high != '0 && b.low < a.low) ? b.low : a.low;
    assign high = a.high > b.high ? a.high : b.high;
    assign escaped_o[tag] = is_narrow(format_i) && present_i[tag] && high - low > widest;
  end

  assign arrived_o = &whole && state_q inside {First, Second};
  assign repeat_o = state_q == Opened && escaped_o != '0;
  assign valid_o = state_q == Reading || (state_q == Opened && !repeat_o);
  assign last_row_o = 32'(row_o) == (format_i == AsCandidates ? Candidates : Rows) - 1;
  assign {last_o, unused_last} = {last_row_o && last[1], last[0]};
  // A tie goes to the lower id.
  assign giver = format_i == AsValues ? 32'(row_o) >= Rows / 2 : candidates[1].logit > candidates[0].logit;

  for (genvar die = 0; die < 2; die++) begin : g_part
    assign candidates[die] = candidate_t'(fields[die]);

    collective_part #(
      .PacketBytes(PacketBytes), .Width(Width), .WaveTokens(WaveTokens), .MessageBits(MessageBits),
      .Candidates(Candidates), .SumBitsA(SumBitsA), .SumBitsB(SumBitsB)
    ) u_part (
      .clk_i, .rst_ni, .format_i, .ranges_bits_i, .second_i(state_q == Second), .valid_i(valid_i[die]),
      .piece_i(piece_i[die]), .whole_o(whole[die]), .open_i(arrived_o && state_q == First && is_narrow(format_i)),
      .ranges_o(ranges[die]), .read_i(valid_o), .tag_i(tag_q), .escaped_i(escaped_o[tag_q]), .gives_i(giver == 1'(die)),
      .last_row_i(last_row_o), .field_o(fields[die]), .sums_o(sums[die]), .last_o(last[die])
    );
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      state_q <= First;
      {row_o, tag_q} <= '0;
    end else if (valid_o) begin
      state_q <= last_o ? First : Reading;
      row_o <= last_row_o ? '0 : row_o + 1'b1;
      if (last_row_o) tag_q <= last_o ? '0 : tag_q + 1'b1;
    end else if (repeat_o) begin
      state_q <= Second;
    end else if (arrived_o) begin
      state_q <= state_q == First ? Opened : Reading;
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_o) begin
      for (int lane = 0; lane < Width; lane++) begin
        words_o[lane] <= is_gather(format_i) ? word_t'(wide_t'(fields[giver][lane*WideBits+:WideBits]))
            : sums[0][lane] + sums[1][lane];
      end
      if (format_i == AsCandidates) words_o[1] <= WordBits'(candidates[giver].id) + WordBits'(giver * HeadShare);
    end
  end

endmodule
