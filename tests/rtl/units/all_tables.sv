// The function tables side by side, in the order of table_e.
module all_tables
  import table_pkg::*;
(
  input  logic            clk_i,
  input  fraction_t       argument_i,
  output fraction_t [7:0] value_o
);

  for (genvar i = 0; i < 8; i++) begin : gen_table
    function_table #(.Kind(table_e'(i))) u_table (.clk_i, .argument_i, .value_o(value_o[i]));
  end

endmodule
