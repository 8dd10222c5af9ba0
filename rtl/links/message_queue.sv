// A store-and-forward FIFO: a message's entries show from one cycle after its `last_i` entry is pushed.
module message_queue
  import hardwire_pkg::*;
#(
  parameter int unsigned Bits    = 8,
  parameter int unsigned Entries = 2   // Rounded up to a power of two.
) (
  input  logic            clk_i,
  input  logic            rst_ni,
  output logic            room_o,
  input  logic            push_i,
  input  logic            last_i,
  input  logic [Bits-1:0] data_i,
  output logic            valid_o,
  input  logic            pop_i,
  output logic [Bits-1:0] data_o
);

  localparam int unsigned IndexBits = index_bits(Entries);

  typedef logic [IndexBits:0] pointer_t;

  pointer_t head_d, head_q, tail_d, tail_q, whole_q;

  assign head_d = head_q + pointer_t'(pop_i);
  assign tail_d = tail_q + pointer_t'(push_i);
  assign room_o = tail_q != {!head_q[IndexBits], IndexBits'(head_q)};
  assign valid_o = head_q != whole_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {head_q, tail_q, whole_q} <= '0;
    end else begin
      {head_q, tail_q} <= {head_d, tail_d};
      if (push_i && last_i) whole_q <= tail_d;
    end
  end

  link_buffer #(.Bits(Bits), .AddressBits(IndexBits)) u_buffer (
    .clk_i, .write_i(push_i), .write_address_i(IndexBits'(tail_q)), .write_data_i(data_i),
    .read_address_i(IndexBits'(head_d)), .read_data_o(data_o)
  );

  assert property (@(posedge clk_i) push_i |-> room_o) else $error("a link's queue overflows");
  assert property (@(posedge clk_i) pop_i |-> valid_o) else $error("a link's queue is read beyond its messages");

endmodule
