// Sums each of Groups runs of Leaves unsigned values; Leaves is a power of two. Takes values every cycle, and adds
// four at a time, so sums show ceil(log4(Leaves)) cycles later.
module vector_adder_tree #(
  parameter int unsigned Groups = 1,
  parameter int unsigned Leaves = 8,
  parameter int unsigned Bits = 70,
  localparam int unsigned Levels = $clog2(Leaves)
) (
  input  logic                               clk_i,
  input  logic                               rst_ni,
  input  logic                               valid_i,
  input  logic [Groups*Leaves-1:0][Bits-1:0] values_i,
  output logic                               valid_o,
  output logic [Groups-1:0][Bits+Levels-1:0] sums_o
);

  localparam int unsigned Cycles = (Levels + 1) / 2;

  for (genvar cycle = 0; cycle <= Cycles; cycle++) begin : gen_cycle
    localparam int unsigned Level = 2 * cycle < Levels ? 2 * cycle : Levels;
    localparam int unsigned Sums = Groups * Leaves >> Level;
    localparam int unsigned SumBits = Bits + Level;

    logic [Sums-1:0][SumBits-1:0] sums;

    if (cycle == 0) begin : gen_leaves
      assign sums = values_i;
    end else begin : gen_adders
      localparam int unsigned Terms = 2 * cycle <= Levels ? 4 : 2;

      logic [Sums-1:0][SumBits-1:0] sums_d;

      always_comb begin
        for (int i = 0; i < Sums; i++) begin
          sums_d[i] = '0;
          for (int term = 0; term < Terms; term++) sums_d[i] += SumBits'(gen_cycle[cycle-1].sums[i*Terms+term]);
        end
      end

      always_ff @(posedge clk_i) sums <= sums_d;
    end
  end

  assign sums_o = gen_cycle[Cycles].sums;

  valid_line #(.Cycles(Cycles)) u_valid (.clk_i, .rst_ni, .data_i(valid_i), .data_o(valid_o));

endmodule
