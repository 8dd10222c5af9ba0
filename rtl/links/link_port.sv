// One end of a link, which delivers every piece once and in order, by credits and go-back-N retry.
//
// A piece is offered to the wire one cycle after it is taken, and shows one cycle after its packet arrives. The wire
// takes a whole packet at once, and is not ready again until it has serialised that packet.
module link_port
  import hardwire_pkg::*;
  import link_pkg::*;
#(
  parameter  int unsigned Credits     = 5,
  parameter  int unsigned RetryCycles = 3,  // At least 1.
  parameter  int unsigned PieceBits   = $bits(piece_t),
  localparam int unsigned CheckedBits = $bits(number_t) + PieceBits,
  localparam int unsigned PacketBits  = 32 + CheckedBits  // Laid out as packet_t is.
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,

  input  logic                  send_valid_i,
  output logic                  send_ready_o,
  input  logic [PieceBits-1:0]  send_piece_i,
  output logic                  receive_valid_o,
  input  logic                  receive_ready_i,
  output logic [PieceBits-1:0]  receive_piece_o,

  output logic                  packet_valid_o,
  input  logic                  packet_ready_i,
  output logic [PacketBits-1:0] packet_o,
  input  logic                  packet_valid_i,
  input  logic [PacketBits-1:0] packet_i,
  output feedback_t             feedback_o,
  input  feedback_t             feedback_i
);

  localparam int unsigned SlotBits = index_bits(Credits);
  localparam int unsigned NumberBits = SlotBits + 2;

  logic push, pop, accept, credit, refusal, unused_room, unused_high_bits;
  logic [SlotBits-1:0] write_slot, read_slot;
  logic [NumberBits-1:0] number, expected;
  logic [31:0] sent_crc, received_crc;
  logic [PieceBits-1:0] piece;

  assign push = send_valid_i && send_ready_o;
  assign packet_o = {sent_crc, number_t'(number), piece};
  assign unused_high_bits = ^feedback_i.expected;

  link_sender #(.Credits(Credits), .RetryCycles(RetryCycles)) u_sender (
    .clk_i, .rst_ni, .ready_o(send_ready_o), .push_i(push), .write_slot_o(write_slot), .read_slot_o(read_slot),
    .valid_o(packet_valid_o), .wire_ready_i(packet_ready_i), .number_o(number),
    .credit_i(feedback_i.credit), .refusal_i(feedback_i.refusal), .expected_i(NumberBits'(feedback_i.expected))
  );
  link_buffer #(.Bits(PieceBits), .AddressBits(SlotBits)) u_replay_buffer (
    .clk_i, .write_i(push), .write_address_i(write_slot), .write_data_i(send_piece_i),
    .read_address_i(read_slot), .read_data_o(piece)
  );
  link_crc #(.Bits(CheckedBits)) u_sent_crc (
    .enable_i(packet_valid_o), .data_i({number_t'(number), piece}), .crc_o(sent_crc)
  );

  assign pop = receive_valid_o && receive_ready_i;
  assign feedback_o = '{credit: credit, refusal: refusal, expected: number_t'(expected)};

  link_crc #(.Bits(CheckedBits)) u_received_crc (
    .enable_i(packet_valid_i), .data_i(packet_i[CheckedBits-1:0]), .crc_o(received_crc)
  );
  link_receiver #(.NumberBits(NumberBits)) u_receiver (
    .clk_i, .rst_ni, .valid_i(packet_valid_i), .intact_i(received_crc == packet_i[CheckedBits+:32]),
    .number_i(packet_i[PieceBits+:NumberBits]), .accept_o(accept), .pop_i(pop),
    .credit_o(credit), .refusal_o(refusal), .expected_o(expected)
  );
  message_queue #(.Bits(PieceBits), .Entries(Credits)) u_receive_buffer (
    .clk_i, .rst_ni, .room_o(unused_room), .push_i(accept), .last_i(1'b1), .data_i(packet_i[PieceBits-1:0]),
    .valid_o(receive_valid_o), .pop_i(pop), .data_o(receive_piece_o)
  );

endmodule
