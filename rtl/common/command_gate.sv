// The command port of a unit that holds one command at a time. The port is ready again in the cycle of `done_i`.
module command_gate
  import isa_pkg::*;
(
  input  logic     clk_i,
  input  logic     rst_ni,
  input  logic     command_valid_i,
  output logic     command_ready_o,
  input  command_t command_i,
  output logic     start_o,
  input  logic     done_i,
  output tag_t     done_tag_o
);

  logic busy_q;

  assign command_ready_o = !busy_q || done_i;
  assign start_o = command_valid_i && command_ready_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) busy_q <= 1'b0;
    else if (command_ready_o) busy_q <= command_valid_i;
  end

  always_ff @(posedge clk_i) if (start_o) done_tag_o <= command_i.tag;

  handshake_checker #(.Bits($bits(command_t))) u_handshake (
    .clk_i, .rst_ni, .valid_i(command_valid_i), .ready_i(command_ready_o), .data_i(command_i)
  );

endmodule
