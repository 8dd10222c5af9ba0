// A fixed-priority arbiter: it grants a request if there is one, and passes over none.
module first_one_proof #(
  parameter int unsigned Bits = 2
) (
  input logic            clk_i,
  input logic [Bits-1:0] bits_i
);

  logic [hardwire_pkg::index_bits(Bits)-1:0] index_o;

  first_one #(.Bits(Bits)) u_dut (.*);

  grants_a_request: assert property (@(posedge clk_i) bits_i == '0 ? index_o == '0 : 1'(bits_i >> index_o));
  passes_over_none: assert property (@(posedge clk_i) bits_i >> index_o << index_o == bits_i);

  grants_the_last: cover property (@(posedge clk_i) 32'(index_o) == Bits - 1);

endmodule
