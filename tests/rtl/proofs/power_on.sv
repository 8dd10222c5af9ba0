// Assumes reset in the first cycle. Reset may come again at any time.
module power_on (
  input logic clk_i,
  input logic rst_ni
);

  logic first_q = 1'b1;

  always_ff @(posedge clk_i) first_q <= 1'b0;

  starts_in_reset: assume property (@(posedge clk_i) first_q |-> !rst_ni);

endmodule
