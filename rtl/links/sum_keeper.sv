// Keeps a wave's partial sums at full width while narrow words cross, and finds each token's range.
//
// From `repeat_i` it reads a row of each token in every cycle. An escaped token's rows show one cycle later, and
// `done_o` comes five cycles after the last read.
module sum_keeper
  import isa_pkg::*;
  import hardwire_pkg::*;
  import link_pkg::*;
#(
  parameter int unsigned Width      = 32,
  parameter int unsigned WaveTokens = 2,
  parameter int unsigned Rows       = 2
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  logic [WaveTokens-1:0]             present_i,

  input  logic [Width-1:0]                  mask_i,   // Sums come in order, in the lowest lanes.
  input  count_t                            lanes_i,
  input  logic [index_bits(WaveTokens)-1:0] tag_i,
  input  logic [Width-1:0][WordBits-1:0]    sums_i,
  output range_t [WaveTokens-1:0]           ranges_o,  // Two cycles after the sums. All zero after `sent_i`.
  input  logic                              sent_i,

  input  logic                              repeat_i,
  input  logic [WaveTokens-1:0]             escaped_i,
  output logic                              valid_o,
  output logic [Width-1:0][WordBits-1:0]    sums_o,
  output logic                              done_o
);

  logic [WaveTokens-1:0][WordBits-1:0] used_q;  // The bits that each token's magnitudes use.
  logic [WordBits-1:0] used;
  range_t [WaveTokens-1:0] ranges;
  logic reading_q, reading, last_row, last;
  logic [index_bits(Rows)-1:0] row_q;
  logic [index_bits(WaveTokens)-1:0] tag_q;
  address_t written_q, read_address[1], write_address[1];
  logic [Width-1:0] write_mask[1];
  logic [Width-1:0][WordBits-1:0] read_data[1], write_data[1];

  always_comb begin
    used = used_q[tag_i];
    for (int lane = 0; lane < Width; lane++) if (mask_i[lane]) used |= magnitude_of(sums_i[lane]);
  end

  for (genvar tag = 0; tag < WaveTokens; tag++) begin : g_range
    logic [WordBits-1:0] reversed;
    logic [1:0][$clog2(WordBits+1)-1:0] lengths;

    always_comb for (int place = 0; place < WordBits; place++) reversed[place] = used_q[tag][WordBits-1-place];
    bit_length #(.Lanes(2), .Bits(WordBits)) u_lengths (.value_i({used_q[tag], reversed}), .length_o(lengths));
    // The lowest bit is WordBits less the reversed length, or 0 if there is none.
    assign ranges[tag] = '{spare: '0, high: place_t'(lengths[1]), low: place_t'($clog2(WordBits)'(-lengths[0]))};
  end

  assign reading = repeat_i || reading_q;
  assign last_row = 32'(row_q) == Rows - 1;
  assign last = last_row && present_i >> tag_q == WaveTokens'(1);
  assign read_address[0] = (address_t'(tag_q) * address_t'(Rows) + address_t'(row_q)) * address_t'(Width);
  assign {write_mask[0], write_address[0], write_data[0], sums_o} = {mask_i, written_q, sums_i, read_data[0]};

  store #(.Bits(WordBits), .Lanes(Width), .Rows(WaveTokens * Rows)) u_sums (
    .clk_i, .read_address_i(read_address), .read_data_o(read_data),
    .write_mask_i(write_mask), .write_address_i(write_address), .write_data_i(write_data)
  );
  valid_line #(.Cycles(5)) u_done (.clk_i, .rst_ni, .data_i(last), .data_o(done_o));

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {used_q, ranges_o, written_q, reading_q, row_q, tag_q, valid_o} <= '0;
    end else begin
      if (sent_i) begin
        {used_q, written_q} <= '0;
      end else if (mask_i[0]) begin
        used_q[tag_i] <= used;
        written_q <= written_q + lanes_i;
      end
      ranges_o <= sent_i ? '0 : ranges;
      reading_q <= reading && !last;
      valid_o <= reading && escaped_i[tag_q];
      if (reading) row_q <= last_row ? '0 : row_q + 1'b1;
      if (last_row) tag_q <= last ? '0 : tag_q + 1'b1;
    end
  end

endmodule
