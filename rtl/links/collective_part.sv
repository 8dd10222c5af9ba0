// One die's part of a collective, on its way in: its message, and any second message with escaped tokens' whole sums.
// `peek_i` reads the ranges that open a message of narrow sums, and `open_i` passes over them. `read_i` takes the next
// row, which shows as a field one cycle later, and as sums two cycles later.
module collective_part
  import isa_pkg::*;
  import hardwire_pkg::*;
  import link_pkg::*;
#(
  parameter  int unsigned PacketBytes = 236,
  parameter  int unsigned Width       = 32,
  parameter  int unsigned WaveTokens  = 2,
  parameter  int unsigned MessageBits = 8192,
  parameter  int unsigned SumBitsA    = 30,
  parameter  int unsigned SumBitsB    = 31,
  localparam int unsigned FieldBits   = WordBits * (Width > WaveTokens ? Width : WaveTokens)
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  format_e                           format_i,
  input  count_t                            ranges_bits_i,

  input  logic                              second_i,  // The pieces, and `whole_o`, are those of the second message.
  input  logic                              valid_i,
  input  piece_t                            piece_i,
  output logic                              whole_o,

  input  logic                              peek_i,
  input  logic                              open_i,
  output range_t [WaveTokens-1:0]           ranges_o,

  input  logic                              read_i,
  input  logic [index_bits(WaveTokens)-1:0] tag_i,
  input  logic                              escaped_i,
  input  logic                              gives_i,  // Or a gather's row is the other die's, and 0 here.
  output logic [Width*WordBits-1:0]         field_o,
  output logic [Width-1:0][WordBits-1:0]    sums_o,
  output logic                              last_o
);

  logic first_whole, second_whole, escaped_q, gives_q, unused_last, unused_high_bits;
  logic [1:0] ready;
  count_t bits_q;
  logic [FieldBits-1:0] field;
  logic [Width-1:0][WordBits-1:0] whole_sums, sums_a, sums_b;

  assign whole_o = second_i ? second_whole : first_whole;
  assign unused_high_bits = ^field;

  always_ff @(posedge clk_i) begin
    unique case (format_i)
      AsValues: bits_q <= count_t'(Width * WideBits);
      AsCandidates: bits_q <= count_t'(WordBits);
      AsNarrowA: bits_q <= count_t'(Width * SumBitsA);
      AsNarrowB: bits_q <= count_t'(Width * SumBitsB);
      default: bits_q <= count_t'(Width * WordBits);
    endcase
    if (peek_i) ranges_o <= $bits(ranges_o)'(field);
    field_o <= escaped_i ? whole_sums : $bits(field_o)'(field);
    {escaped_q, gives_q} <= {escaped_i, gives_i};
  end

  link_inbox #(.PacketBytes(PacketBytes), .FieldBits(FieldBits), .MessageBits(MessageBits)) u_first (
    .clk_i, .rst_ni, .valid_i(valid_i && !second_i), .ready_o(ready[0]), .piece_i, .valid_o(first_whole),
    .take_i(open_i || (read_i && gives_i)), .bits_i(open_i ? ranges_bits_i : bits_q), .field_o(field), .last_o
  );
  link_inbox #(.PacketBytes(PacketBytes), .FieldBits(Width * WordBits), .MessageBits(MessageBits)) u_second (
    .clk_i, .rst_ni, .valid_i(valid_i && second_i), .ready_o(ready[1]), .piece_i, .valid_o(second_whole),
    .take_i(read_i && escaped_i), .bits_i(count_t'(Width * WordBits)), .field_o(whole_sums), .last_o(unused_last)
  );

  sum_unfolder #(.Lanes(Width), .Bits(SumBitsA)) u_unfolder_a (
    .clk_i, .words_i((Width * SumBitsA)'(field_o)), .low_i(ranges_o[tag_i].low), .sums_o(sums_a)
  );
  sum_unfolder #(.Lanes(Width), .Bits(SumBitsB)) u_unfolder_b (
    .clk_i, .words_i((Width * SumBitsB)'(field_o)), .low_i(ranges_o[tag_i].low), .sums_o(sums_b)
  );

  always_ff @(posedge clk_i) begin
    unique case (escaped_q ? AsSums : format_i)
      AsValues: begin
        for (int lane = 0; lane < Width; lane++)
          sums_o[lane] <= gives_q ? WordBits'(wide_t'(field_o[lane*WideBits+:WideBits])) : '0;
      end
      AsNarrowA: sums_o <= sums_a;
      AsNarrowB: sums_o <= sums_b;
      default: sums_o <= field_o;
    endcase
  end

  assert property (@(posedge clk_i) valid_i |-> ready[second_i]) else $error("a collective's inbox is full");

endmodule
