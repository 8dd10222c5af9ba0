// A stable priority queue. The solver picks an entry to watch. If fewer than Depth entries rank above it, it must be
// the best after exactly that many pops.
module insertion_sorter_proof #(
  parameter int unsigned Depth   = 2,
  parameter int unsigned Bits    = 3,
  parameter int unsigned KeyBits = 2
) (
  input logic            clk_i,
  input logic            clear_i,
  input logic            insert_i,
  input logic [Bits-1:0] entry_i,
  input logic            pop_i,
  input logic            watch_i
);

  typedef logic [$clog2(Depth+1)-1:0] rank_t;

  logic [Bits-1:0] best_o, watched_q;
  logic [KeyBits-1:0] key, watched_key;
  logic live_q = 1'b0;  // The sorter has been cleared, and the watched entry is still to be popped.
  logic inserted_q, watching;
  rank_t above_q;

  insertion_sorter #(.Depth(Depth), .Bits(Bits), .KeyBits(KeyBits)) u_dut (.*);

  assign key = entry_i[Bits-1-:KeyBits];
  assign watched_key = watched_q[Bits-1-:KeyBits];
  assign watching = watch_i && !inserted_q && entry_i == watched_q && key != 0;

  always_ff @(posedge clk_i) begin
    watched_q <= watched_q;  // Any value, for ever.
    if (clear_i) begin
      {live_q, inserted_q, above_q} <= {2'b10, rank_t'(0)};
    end else if (pop_i) begin
      above_q <= above_q - 1'b1;
      if (above_q == 0) live_q <= 1'b0;
    end else if (insert_i && watching) begin
      inserted_q <= 1'b1;
    end else if (insert_i && (key > watched_key || (key == watched_key && !inserted_q))) begin
      above_q <= above_q + 1'b1;
      if (above_q == rank_t'(Depth - 1)) live_q <= 1'b0;
    end
  end

  never_both: assume property (@(posedge clk_i) !(insert_i && pop_i));

  in_rank_order: assert property (@(posedge clk_i) live_q && inserted_q && above_q == 0 |-> best_o == watched_q);

  last_place: cover property (@(posedge clk_i) live_q && inserted_q && above_q == rank_t'(Depth - 1));

endmodule
