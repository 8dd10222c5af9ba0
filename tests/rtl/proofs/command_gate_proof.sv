// A queue of one command: ready exactly when there is room, and each `done` carries its own command's tag.
module command_gate_proof
  import isa_pkg::*;
(
  input logic     clk_i,
  input logic     rst_ni,
  input logic     command_valid_i,
  input command_t command_i,
  input logic     done_i
);

  logic command_ready_o, start_o, taken, waiting_q;
  logic [1:0] held_q;
  tag_t done_tag_o, tag_q;
  command_t offered_q;

  power_on u_power_on (.*);
  command_gate u_dut (.*);

  assign taken = command_valid_i && command_ready_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) {held_q, waiting_q} <= '0;
    else {held_q, waiting_q} <= {held_q + 2'(taken) - 2'(done_i), command_valid_i && !taken};
  end

  always_ff @(posedge clk_i) begin
    offered_q <= command_i;
    if (taken) tag_q <= command_i.tag;
  end

  offer_holds: assume property (@(posedge clk_i) waiting_q |-> command_valid_i && command_i == offered_q);
  done_follows_start: assume property (@(posedge clk_i) done_i |-> held_q != 0);

  ready_with_room: assert property (@(posedge clk_i) command_ready_o == (held_q == 2'(done_i)));
  starts_once: assert property (@(posedge clk_i) start_o == taken);
  returns_the_tag: assert property (@(posedge clk_i) done_i |-> done_tag_o == tag_q);

  back_to_back: cover property (@(posedge clk_i) waiting_q && done_i && taken);

endmodule
