// Turns a message of wave_sender or token_sender back into a wave's beats, the first one cycle after the last piece.
// Only a token's last beat has its header, and a short header gives only the fields that it holds.
module wave_receiver
  import isa_pkg::*;
  import hardwire_pkg::*;
  import chip_pkg::*;
  import link_pkg::*;
#(
  parameter int unsigned PacketBytes = 236,
  parameter int unsigned Width       = 32,
  parameter int unsigned WaveTokens  = 2,
  parameter int unsigned Rows        = 2,    // For each token.
  parameter int unsigned TokenBytes  = 207,
  parameter int unsigned Messages    = 1
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  logic              valid_i,
  output logic              ready_o,
  input  piece_t            piece_i,
  output link_t             link_o,
  output wide_t [Width-1:0] row_o
);

  localparam int unsigned RowBits = Width * WideBits;
  localparam int unsigned FieldBits = RowBits + $bits(header_t) + 8;  // With the padding of a token's last byte.

  logic whole, reading_q, reading, last_row, last;
  logic [index_bits(Rows)-1:0] row_q;
  tag_t tag_q;
  logic [FieldBits-1:0] field;

  assign reading = whole || reading_q;
  assign last_row = 32'(row_q) == Rows - 1;
  assign link_o = '{valid: reading, beat: '{last: last, tag: tag_q, token: token_of(header_t'(field))}};

  link_inbox #(
    .PacketBytes(PacketBytes), .FieldBits(FieldBits), .MessageBits(8 * TokenBytes * WaveTokens), .Messages(Messages)
  ) u_inbox (
    .clk_i, .rst_ni, .valid_i, .ready_o, .piece_i, .valid_o(whole), .take_i(reading),
    .bits_i(count_t'(last_row ? 8 * TokenBytes - (Rows - 1) * RowBits : RowBits)), .field_o(field), .last_o(last)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {reading_q, row_q, tag_q} <= '0;
    end else if (reading) begin
      reading_q <= !last;
      row_q <= last_row ? '0 : row_q + 1'b1;
      if (last_row) tag_q <= last ? '0 : tag_q + 1'b1;
    end
  end

  always_ff @(posedge clk_i) if (reading) row_o <= RowBits'(last_row ? field >> $bits(header_t) : field);

endmodule
