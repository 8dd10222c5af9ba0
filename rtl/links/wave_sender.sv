// Sends a stage's waves to a stage on the other die. It packs each token's rows as the stage's last instruction writes
// them, with the token's header in front of its last row, and sends the message when the stage starts to send.
module wave_sender
  import isa_pkg::*;
  import hardwire_pkg::*;
  import link_pkg::*;
#(
  parameter int unsigned PacketBytes = 236,
  parameter int unsigned Width       = 32,
  parameter int unsigned WaveTokens  = 2,
  parameter int unsigned Values      = 40,   // For each token.
  parameter int unsigned TokenBytes  = 207   // Its values and header.
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  token_t            tokens_i[WaveTokens],
  input  logic              write_i,
  input  wide_t [Width-1:0] row_i,
  input  logic              sending_i,
  input  logic              arrived_i,
  output logic              waiting_o,  // From the cycle after `sending_i` rises, to the cycle of `arrived_i`.
  output logic              valid_o,
  input  logic              ready_i,
  output piece_t            piece_o
);

  localparam int unsigned Rows = ceil_div(Values, Width);
  localparam int unsigned RowBits = Width * WideBits;
  localparam int unsigned FieldBits = RowBits + $bits(header_t) + 8;  // With the padding of a token's last byte.

  logic [index_bits(Rows)-1:0] row_q;
  logic [index_bits(WaveTokens)-1:0] tag_q;
  logic last_row, unused_room;

  assign last_row = 32'(row_q) == Rows - 1;

  link_outbox #(.PacketBytes(PacketBytes), .FieldBits(FieldBits), .MessageBits(8 * TokenBytes * WaveTokens)) u_outbox (
    .clk_i, .rst_ni, .room_o(unused_room), .append_i(write_i), .skip_i('0),
    .bits_i(count_t'(last_row ? 8 * TokenBytes - (Rows - 1) * RowBits : RowBits)),
    .field_i(last_row ? FieldBits'({row_i, header_of(tokens_i[tag_q])}) : FieldBits'(row_i)),
    .flush_i(sending_i && !waiting_o), .valid_o, .ready_i, .piece_o
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {row_q, tag_q, waiting_o} <= '0;
    end else begin
      if (write_i) row_q <= last_row ? '0 : row_q + 1'b1;
      if (sending_i) tag_q <= '0;
      else if (write_i && last_row) tag_q <= tag_q + 1'b1;
      waiting_o <= sending_i || (waiting_o && !arrived_i);
    end
  end

endmodule
