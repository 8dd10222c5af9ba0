// Assumes what `control.enable` does: reset clears it, and it rises no earlier than the cycle after reset.
module card_enable (
  input logic clk_i,
  input logic rst_ni,
  input logic enable_i
);

  logic awake_q;

  power_on u_power_on (.*);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) awake_q <= 1'b0;
    else awake_q <= 1'b1;
  end

  reset_disables: assume property (@(posedge clk_i) enable_i |-> awake_q);

endmodule
