// Finds the Candidates largest logits, ties going to the lowest id.
//
// After `clear_i` each sorter takes a logit a cycle, in order of rising id. From 2 + $clog2(Sorters) cycles after
// `last_i` a candidate leaves each cycle, best first, for Candidates cycles, whether or not there are that many.
module top_logits
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Sorters = 2,  // A power of two.
  parameter int unsigned Candidates = 4,
  parameter int unsigned IdBits = 17
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  logic                              clear_i,
  input  logic [Sorters-1:0]                valid_i,
  input  wide_t [Sorters-1:0]               logits_i,
  input  logic [IdBits-1:0]                 id_i,  // The id of the first sorter's logit. The other ids follow.
  input  logic                              last_i,
  output logic                              valid_o,
  output logic [index_bits(Candidates)-1:0] rank_o,
  output wide_t                             logit_o,
  output logic [IdBits-1:0]                 id_o,
  output logic                              last_o
);

  localparam int unsigned Depth = $clog2(Sorters);
  localparam logic [WideBits-1:0] Sign = 1 << (WideBits - 1);

  // The better candidate is the larger number. A wide value is never -2^35, so no key is 0.
  typedef struct packed {
    logic [WideBits-1:0] key;
    logic [IdBits-1:0] inverted_id;
  } entry_t;

  logic [Sorters-1:0] insert_q;
  logic [Depth:0] fill_q;  // The last logits go in, then each level of the tournament fills, from the sorters up.
  logic merging_q;

  // A tournament: node n holds the best of those below it, and has children 2n and 2n + 1. A node that gives up its
  // entry takes its better child's in the same cycle, so only a pop, never a comparison, runs through the levels.
  for (genvar n = 1; n < 2 * Sorters; n++) begin : gen_node
    entry_t best;
    logic pop;

    if (n == 1) begin : gen_root
      assign pop = merging_q;
    end else begin : gen_child
      assign pop = gen_node[n/2].gen_match.refill && gen_node[n/2].gen_match.second_wins == 1'(n % 2);
    end

    if (n < Sorters) begin : gen_match
      logic refill, second_wins;
      assign refill = pop || fill_q[Depth+1-$clog2(n+1)];
      assign second_wins = gen_node[2*n+1].best > gen_node[2*n].best;
      always_ff @(posedge clk_i) if (refill) best <= second_wins ? gen_node[2*n+1].best : gen_node[2*n].best;
    end else begin : gen_sorter
      entry_t entry_q;
      always_ff @(posedge clk_i) entry_q <= {logits_i[n-Sorters] ^ Sign, ~(id_i + IdBits'(n - Sorters))};
      insertion_sorter #(.Depth(Candidates), .Bits($bits(entry_t)), .KeyBits(WideBits)) u_sorter (
        .clk_i, .clear_i, .insert_i(insert_q[n-Sorters]), .entry_i(entry_q), .pop_i(pop), .best_o(best)
      );
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      fill_q <= '0;
      merging_q <= 1'b0;
    end else begin
      fill_q <= (Depth + 1)'({fill_q, last_i});
      merging_q <= fill_q[Depth] || (merging_q && !last_o);
    end
  end

  always_ff @(posedge clk_i) begin
    insert_q <= valid_i;
    rank_o <= merging_q ? rank_o + 1'b1 : '0;
  end

  assign valid_o = merging_q && gen_node[1].best.key != 0;
  assign logit_o = gen_node[1].best.key ^ Sign;
  assign id_o = ~gen_node[1].best.inverted_id;
  assign last_o = merging_q && 32'(rank_o) == Candidates - 1;

  assert property (@(posedge clk_i) merging_q |-> insert_q == 0);

endmodule
