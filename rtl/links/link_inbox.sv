// Gathers pieces into a message, and reads fields of any width from it. `valid_o` rises one cycle after a message's
// last piece. The reader may then take a field in every cycle, up to the one that shows `last_o`.
module link_inbox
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
  input  logic                 valid_i,
  output logic                 ready_o,
  input  piece_t               piece_i,
  output logic                 valid_o,  // Means nothing while a message is being read.
  input  logic                 take_i,
  input  count_t               bits_i,
  output logic [FieldBits-1:0] field_o,  // With whatever follows the field, above `bits_i`.
  output logic                 last_o
);

  // The queue holds lines of whole packets, each long enough that a field reaches into at most one more.
  localparam int unsigned PacketBits = 8 * PacketBytes;
  localparam int unsigned Packets = ceil_div(FieldBits, PacketBits);
  localparam int unsigned LineBits = Packets * PacketBits;

  typedef logic [$clog2(2*LineBits+1)-1:0] offset_t;
  typedef struct packed {
    offset_t end_bit;  // Where the message ends, or 0 if it goes on.
    logic [Packets-1:0][PacketBits-1:0] packets;
  } entry_t;

  entry_t gathered, head, current_q;
  logic [Packets-1:0][PacketBits-1:0] packets_q;
  logic [index_bits(Packets)-1:0] packet_q;
  logic received, ends_line, needs_head, unused_high_bits;
  offset_t gathered_bits_q, offset_q, reach, offset;

  assign received = valid_i && ready_o;
  assign ends_line = piece_i.last || 32'(packet_q) == Packets - 1;
  assign unused_high_bits = ^{piece_i.payload, piece_i.bytes, bits_i};

  always_comb begin
    gathered.end_bit = piece_i.last ? gathered_bits_q + offset_t'({piece_i.bytes, 3'd0}) : '0;
    gathered.packets = packets_q;
    gathered.packets[packet_q] = PacketBits'(piece_i.payload);
  end

  message_queue #(.Bits($bits(entry_t)), .Entries(Messages * ceil_div(MessageBits, LineBits))) u_lines (
    .clk_i, .rst_ni, .room_o(ready_o), .push_i(received && ends_line), .last_i(piece_i.last), .data_i(gathered),
    .valid_o, .pop_i(take_i && needs_head), .data_o(head)
  );

  assign field_o = FieldBits'({head.packets, current_q.packets} >> offset_q);
  assign reach = offset_q + offset_t'(bits_i);
  assign needs_head = reach > offset_t'(LineBits);
  assign offset = needs_head ? reach - offset_t'(LineBits) : reach;
  assign last_o = offset == (needs_head ? head.end_bit : current_q.end_bit);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {packet_q, gathered_bits_q} <= '0;
      offset_q <= offset_t'(LineBits);
    end else begin
      if (received) packet_q <= ends_line ? '0 : packet_q + 1'b1;
      if (received) gathered_bits_q <= ends_line ? '0 : gathered_bits_q + offset_t'(PacketBits);
      if (take_i) offset_q <= last_o ? offset_t'(LineBits) : offset;
    end
  end

  always_ff @(posedge clk_i) begin
    if (received) packets_q <= gathered.packets;
    if (take_i && needs_head) current_q <= head;
  end

endmodule
