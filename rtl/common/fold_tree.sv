// The sum, or the signed maximum, of Terms values in each lane. Takes values every cycle. Each level halves their
// number, and results show ceil(clog2(Terms) / CycleLevels) cycles later.
module fold_tree #(
  parameter  int unsigned Terms       = 3,
  parameter  int unsigned Lanes       = 1,
  parameter  int unsigned Bits        = 8,
  parameter  bit          Signed      = 1'b1,
  parameter  bit          Maximum     = 1'b0,
  parameter  int unsigned CycleLevels = 1,
  localparam int unsigned Levels      = $clog2(Terms),
  localparam int unsigned Growth      = Maximum ? 0 : 1
) (
  // verilator lint_off UNUSEDSIGNAL
  input  logic                                     clk_i,  // One term needs no clock.
  // verilator lint_on UNUSEDSIGNAL
  input  logic [Terms*Lanes-1:0][Bits-1:0]         terms_i,  // All the lanes of term 0, then of term 1.
  output logic [Lanes-1:0][Bits+Growth*Levels-1:0] result_o
);

  function automatic int unsigned nodes_at(int unsigned level);
    return (((Terms - 1) >> level) + 1) * Lanes;
  endfunction

  for (genvar level = 0; level <= Levels; level++) begin : gen_level
    localparam int unsigned Nodes = nodes_at(level);
    localparam int unsigned NodeBits = Bits + Growth * level;

    logic [Nodes-1:0][NodeBits-1:0] nodes;

    if (level == 0) begin : gen_leaves
      assign nodes = terms_i;
    end else begin : gen_folds
      localparam int unsigned Pairs = nodes_at(level - 1) - Nodes;

      logic [Nodes-1:0][NodeBits-1:0] folded;

      function automatic logic [NodeBits-1:0] widen(logic [NodeBits-Growth-1:0] value);
        return NodeBits'({Signed && value[NodeBits-Growth-1], value});
      endfunction

      function automatic logic [NodeBits-1:0] fold(logic signed [NodeBits-1:0] a, logic signed [NodeBits-1:0] b);
        return !Maximum ? a + b : a > b ? a : b;
      endfunction

      always_comb begin
        for (int i = 0; i < Pairs; i++) begin
          folded[i] = fold(widen(gen_level[level-1].nodes[i]), widen(gen_level[level-1].nodes[Nodes+i]));
        end
        for (int i = Pairs; i < Nodes; i++) folded[i] = widen(gen_level[level-1].nodes[i]);
      end

      if (level % CycleLevels == 0 || level == Levels) begin : gen_register
        always_ff @(posedge clk_i) nodes <= folded;
      end else begin : gen_wire
        assign nodes = folded;
      end
    end
  end

  assign result_o = gen_level[Levels].nodes;

endmodule
