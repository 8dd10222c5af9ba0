// Packs fields of any width end to end into a message, and cuts the message into pieces. The first piece is offered one
// cycle after `flush_i`, and the others follow without gaps.
//
// A message is a whole number of bytes. A field may come with `flush_i` only if it is the whole message.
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
  input  count_t               skip_i,  // Zeros before a message's first field, up to a packet of them.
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
  typedef struct packed {
    logic last;
    count_t bytes;
    logic [Packets-1:0][PacketBits-1:0] packets;
  } entry_t;

  line_t line_q;
  line_t [1:0] merged;
  count_t fill_q, fill, bytes_left;
  logic overflows, ends_line, sent;
  logic [index_bits(Packets)-1:0] packet_q;
  entry_t head;

  always_comb begin
    merged = {line_t'(0), fill_q != '0 ? line_q : line_t'(0)};
    fill = fill_q != '0 ? fill_q : skip_i;
    if (append_i) begin
      merged |= $bits(merged)'(FieldBits'(field_i & ~(~FieldBits'(0) << bits_i))) << fill;
      fill += bits_i;
    end
  end

  assign overflows = fill > count_t'(LineBits);

  message_queue #(.Bits($bits(entry_t)), .Entries(Messages * ceil_div(MessageBits, LineBits))) u_lines (
    .clk_i, .rst_ni, .room_o, .push_i(overflows || flush_i), .last_i(flush_i),
    .data_i({flush_i, (flush_i ? fill : count_t'(LineBits)) >> 3, merged[0]}),
    .valid_o, .pop_i(sent && ends_line), .data_o(head)
  );

  assign sent = valid_o && ready_i;
  assign bytes_left = head.bytes - count_t'(packet_q * PacketBytes);
  assign ends_line = bytes_left <= count_t'(PacketBytes);
  assign piece_o = '{
          last: head.last && ends_line,
          bytes: ends_line ? 15'(bytes_left) : 15'(PacketBytes),
          payload: PayloadBits'(head.packets[packet_q])
      };

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {fill_q, packet_q} <= '0;
    end else begin
      fill_q <= flush_i ? '0 : overflows ? fill - count_t'(LineBits) : fill;
      if (sent) packet_q <= ends_line ? '0 : packet_q + 1'b1;
    end
  end

  always_ff @(posedge clk_i) if (append_i) line_q <= merged[overflows];

  assert property (@(posedge clk_i) flush_i |-> !overflows && fill != '0 && fill[2:0] == '0)
    else $error("a message of %0d bits in its last line cannot be sent", fill);

endmodule
