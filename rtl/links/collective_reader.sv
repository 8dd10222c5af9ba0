// Reads both dies' parts of a collective, and gives a row of the result in every cycle: the total of their sums,
// die 0's values and then die 1's, or the better of their next candidates.
//
// `arrived_o` comes one cycle after the last piece of both messages. Two cycles later the rows start, or, if the ranges
// show that some tokens' sums do not fit their words, `repeat_o` asks for second messages. The rows then start two
// cycles after `arrived_o` has come again.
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
  input  logic                           rank_i,
  input  format_e                        format_i,
  input  count_t                         ranges_bits_i,
  input  logic [WaveTokens-1:0]          present_i,

  input  logic [1:0]                     valid_i,  // This die's, and then the other's.
  input  piece_t [1:0]                   piece_i,

  output logic                           arrived_o,
  output logic                           repeat_o,
  output logic [WaveTokens-1:0]          escaped_o,
  output logic                           valid_o,
  output count_t                         row_o,  // Within its token.
  output logic                           last_row_o,
  output logic                           last_o,
  output logic [Width-1:0][WordBits-1:0] words_o  // ReadCycles after the others.
);

  typedef enum logic [1:0] {Waiting, Checking, Repeating, Reading} state_e;
  localparam int unsigned TokenRows = Rows > Candidates ? Rows : Candidates;

  state_e state_q;
  logic second_q, ranged, merging_q, unused_high_bits;
  logic [1:0] whole, last;
  logic [WaveTokens-1:0] escaped;
  logic [index_bits(WaveTokens)-1:0] tag_q;
  logic [index_bits(TokenRows)-1:0] row_q;
  logic [index_bits(Candidates)-1:0] rank_q;
  range_t [1:0][WaveTokens-1:0] ranges;
  logic [1:0][Width*WordBits-1:0] fields;
  logic [1:0][Width-1:0][WordBits-1:0] sums;
  candidate_t [1:0] candidates;  // By die.
  candidate_t best;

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
    assign escaped[tag] = is_narrow(format_i) && present_i[tag] && high - low > widest;
  end

  assign arrived_o = &whole && state_q == Waiting;
  assign ranged = !second_q && is_narrow(format_i);
  assign repeat_o = state_q == Repeating;
  assign valid_o = state_q == Reading;
  assign row_o = count_t'(row_q);
  assign last_row_o = 32'(row_q) == (format_i == AsCandidates ? Candidates : Rows) - 1;
  assign last_o = last_row_o && last[!rank_i];  // Die 1's part reaches to the last row.
  assign unused_high_bits = ^fields;

  for (genvar part = 0; part < 2; part++) begin : g_part
    logic gives;

    assign gives = format_i != AsValues || (32'(row_q) >= Rows / 2) == (rank_i ^ 1'(part));

    collective_part #(
      .PacketBytes(PacketBytes), .Width(Width), .WaveTokens(WaveTokens), .MessageBits(MessageBits),
      .SumBitsA(SumBitsA), .SumBitsB(SumBitsB)
    ) u_part (
      .clk_i, .rst_ni, .format_i, .ranges_bits_i, .second_i(second_q), .valid_i(valid_i[part]), .piece_i(piece_i[part]),
      .whole_o(whole[part]), .peek_i(ranged && state_q == Waiting), .open_i(ranged && state_q == Checking),
      .ranges_o(ranges[part]), .read_i(valid_o), .tag_i(tag_q), .escaped_i(escaped_o[tag_q]), .gives_i(gives),
      .field_o(fields[part]), .sums_o(sums[part]), .last_o(last[part])
    );
  end

  assign candidates = {candidate_t'(fields[!rank_i]), candidate_t'(fields[rank_i])};

  candidate_merger #(.Candidates(Candidates), .HeadShare(HeadShare)) u_merger (
    .clk_i, .valid_i(merging_q), .rank_i(rank_q), .candidates_i(candidates), .best_o(best)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      state_q <= Waiting;
      {second_q, row_q, tag_q} <= '0;
    end else begin
      unique case (state_q)
        Waiting: if (arrived_o) state_q <= Checking;
        Checking: state_q <= escaped != '0 && !second_q ? Repeating : Reading;
        Repeating: {state_q, second_q} <= {Waiting, 1'b1};
        Reading: begin
          if (last_o) {state_q, second_q} <= {Waiting, 1'b0};
          row_q <= last_row_o ? '0 : row_q + 1'b1;
          if (last_row_o) tag_q <= last_o ? '0 : tag_q + 1'b1;
        end
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    escaped_o <= escaped;
    {merging_q, rank_q} <= {valid_o && format_i == AsCandidates, $bits(rank_q)'(row_q)};
    for (int lane = 0; lane < Width; lane++) words_o[lane] <= sums[0][lane] + sums[1][lane];
    if (format_i == AsCandidates) words_o[1:0] <= {WordBits'(best.id), WordBits'(best.logit)};
  end

endmodule
