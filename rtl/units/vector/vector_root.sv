// The reciprocal square root of each total, as root / 2^(15 + exponent). Takes totals every cycle; results show four
// cycles later.
module vector_root
  import table_pkg::*;
#(
  parameter int unsigned Lanes = 1,
  parameter int unsigned TotalBits = 77
) (
  input  logic                            clk_i,
  input  logic [Lanes-1:0][TotalBits-1:0] totals_i,
  output fraction_t [Lanes-1:0]           root_o,
  output logic [Lanes-1:0][5:0]           exponent_o
);

  logic [Lanes-1:0][TotalBits-1:0] totals_q;
  logic [Lanes-1:0][6:0] length;
  logic [Lanes-1:0][5:0] exponent_q;
  fraction_t [Lanes-1:0] argument_q;

  bit_length #(.Lanes(Lanes), .Bits(TotalBits)) u_length (.value_i(totals_i), .length_o(length));

  always_ff @(posedge clk_i) begin
    totals_q <= totals_i;
    for (int i = 0; i < Lanes; i++) begin
      exponent_q[i] <= length[i][6:1] + 6'(length[i][0]);
      argument_q[i] <= fraction_t'({totals_q[i], 16'b0} >> {exponent_q[i], 1'b0});
    end
  end

  function_table #(.Kind(TableRsqrt), .Lanes(Lanes)) u_table (.clk_i, .argument_i(argument_q), .value_o(root_o));
  delay_line #(.Bits(Lanes * 6), .Cycles(3)) u_exponent (.clk_i, .data_i(exponent_q), .data_o(exponent_o));

endmodule
