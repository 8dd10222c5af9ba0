// Adds Leaves values in each lane, modulo 2^Bits. Takes values every cycle; sums show 1 + $clog2(Leaves) cycles
// later.
module sum_tree #(
  parameter int unsigned Leaves = 3,
  parameter int unsigned Lanes = 1,
  parameter int unsigned Bits = 62
) (
  input  logic                       clk_i,
  input  logic [Lanes-1:0][Bits-1:0] values_i[Leaves],
  output logic [Lanes-1:0][Bits-1:0] sums_o
);

  localparam int unsigned Depth = $clog2(Leaves);

  for (genvar level = 0; level <= Depth; level++) begin : gen_level
    for (genvar node = 0; node << level < Leaves; node++) begin : gen_node
      logic [Lanes-1:0][Bits-1:0] sums;
      if (level == 0) begin : gen_leaf
        always_ff @(posedge clk_i) sums <= values_i[node];
      end else if ((2 * node + 1) << (level - 1) < Leaves) begin : gen_pair
        always_ff @(posedge clk_i) begin
          for (int i = 0; i < Lanes; i++) begin
            sums[i] <= gen_level[level-1].gen_node[2*node].sums[i] + gen_level[level-1].gen_node[2*node+1].sums[i];
          end
        end
      end else begin : gen_single
        always_ff @(posedge clk_i) sums <= gen_level[level-1].gen_node[2*node].sums;
      end
    end
  end

  assign sums_o = gen_level[Depth].gen_node[0].sums;

endmodule
