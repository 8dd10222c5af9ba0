// Merges two dies' lists of candidates, each sorted from the best down. It takes the candidates of one rank from both
// lists in a cycle, and shows the merged list's candidate of that rank one cycle later.
module candidate_merger
  import isa_pkg::*;
  import hardwire_pkg::*;
  import link_pkg::*;
#(
  parameter int unsigned Candidates = 4,
  parameter int unsigned HeadShare  = 50  // The id of die 1's first logit.
) (
  input  logic                              clk_i,
  input  logic                              valid_i,
  input  logic [index_bits(Candidates)-1:0] rank_i,
  input  candidate_t [1:0]                  candidates_i,
  output candidate_t                        best_o
);

  candidate_t [1:0][Candidates-1:0] lists_q;
  logic [1:0][index_bits(Candidates)-1:0] given_q;
  candidate_t [1:0] heads;
  logic giver;

  assign heads = {lists_q[1][given_q[1]], lists_q[0][given_q[0]]};
  assign giver = heads[1].logit > heads[0].logit;  // A tie goes to the lower id.
  assign best_o = heads[giver];

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      lists_q[0][rank_i] <= candidates_i[0];
      lists_q[1][rank_i] <= {candidates_i[1].id + $bits(best_o.id)'(HeadShare), candidates_i[1].logit};
      if (rank_i == '0) given_q <= '0;
      else given_q[giver] <= given_q[giver] + 1'b1;
    end
  end

endmodule
