// Packs fields of any width end to end into a message, and cuts the message into pieces. The first piece is offered one
// cycle after `flush_i`, and the others follow without gaps.
//
// A message is a whole number of bytes. Its last field may come with `flush_i`. No field may come in the next cycle,
// unless the message fits a line.
module link_outbox
  import isa_pkg::*;
  import hardwire_pkg::*;
  import link_pkg::*;
#(
  parameter int unsigned PacketBytes = 8,
  parameter int unsigned FieldBits   = 100,  // The widest.
  parameter int unsigned MessageBits = 400,  // The longest.
  parameter int unsigned Messages    = 1
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  output logic                 room_o,  // For a message of one field.
  input  logic                 append_i,
  input  count_t               skip_i,  // Zeros to open a message, up to a packet, a cycle before its first field.
  input  count_t               bits_i,
  input  logic [FieldBits-1:0] field_i,
  input  logic                 flush_i,
  output logic                 valid_o,
  input  logic                 ready_i,
  output piece_t               piece_o
);

  // The queue holds lines of whole packets, each long enough that a field completes at most one.
  localparam int unsigned PacketBits = 8 * PacketBytes;
  localparam int unsigned Packets = ceil_div(FieldBits, PacketBits);
  localparam int unsigned LineBits = Packets * PacketBits;

  typedef logic [LineBits-1:0] line_t;
  typedef logic [$clog2(2*LineBits+1)-1:0] fill_t;
  typedef logic [$clog2(LineBits/8+1)-1:0] bytes_t;
  typedef struct packed {
    logic last;
    bytes_t bytes;
    logic [Packets-1:0][PacketBits-1:0] packets;
  } entry_t;

  line_t line_q;
  line_t [1:0] merged;
  fill_t fill_q, bits, fill;
  bytes_t sent_bytes_q, bytes_left;
  logic open_q, stays_open, tail_q, overflows, ending, ends_line, sent, unused_high_bits;
  logic [index_bits(Packets)-1:0] packet_q;
  entry_t head;

  assign unused_high_bits = ^{skip_i, bits_i};
  assign bits = append_i ? fill_t'(bits_i) : '0;
  assign fill = fill_q + bits;
  assign merged = {line_t'(0), open_q ? line_q : line_t'(0)}
      | $bits(merged)'(FieldBits'(field_i & ~(~FieldBits'(0) << bits))) << fill_q;
  assign overflows = fill > fill_t'(LineBits);
  // If the last field overflows, its tail is queued a cycle later, while the line before it leaves.
  assign ending = flush_i || tail_q;
  assign stays_open = !ending && (open_q || append_i);

  message_queue #(.Bits($bits(entry_t)), .Entries(Messages * ceil_div(MessageBits, LineBits))) u_lines (
    .clk_i, .rst_ni, .room_o, .push_i(overflows || ending), .last_i(ending),
    .data_i({!overflows, bytes_t'((overflows ? fill_t'(LineBits) : fill) >> 3), merged[0]}),
    .valid_o, .pop_i(sent && ends_line), .data_o(head)
  );

  assign sent = valid_o && ready_i;
  assign bytes_left = head.bytes - sent_bytes_q;
  assign ends_line = bytes_left <= bytes_t'(PacketBytes);
  assign piece_o = '{
          last: head.last && ends_line,
          bytes: ends_line ? 15'(bytes_left) : 15'(PacketBytes),
          payload: PayloadBits'(head.packets[packet_q])
      };

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {open_q, fill_q, tail_q, packet_q, sent_bytes_q} <= '0;
    end else begin
      open_q <= overflows || stays_open;
      fill_q <= overflows ? fill - fill_t'(LineBits) : stays_open ? fill : fill_t'(skip_i);
      tail_q <= flush_i && overflows;
      if (sent) packet_q <= ends_line ? '0 : packet_q + 1'b1;
      if (sent) sent_bytes_q <= ends_line ? '0 : sent_bytes_q + bytes_t'(PacketBytes);
    end
  end

  always_ff @(posedge clk_i) if (append_i) line_q <= merged[overflows];

  assert property (@(posedge clk_i) ending |-> fill != '0 && fill[2:0] == '0)
    else $error("a message of %0d bits in its last line cannot be sent", fill);
  assert property (@(posedge clk_i) tail_q |-> !append_i) else $error("a field comes before a message's tail has left");

endmodule
