// Asserts the valid/ready rule: once valid is high, valid and the data hold until the cycle in which ready is high.
module handshake_checker #(
  parameter int unsigned Bits = 1
) (
  input logic            clk_i,
  input logic            rst_ni,
  input logic            valid_i,
  input logic            ready_i,
  input logic [Bits-1:0] data_i
);

  logic waiting_q;
  logic [Bits-1:0] data_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) waiting_q <= 1'b0;
    else waiting_q <= valid_i && !ready_i;
  end

  always_ff @(posedge clk_i) data_q <= data_i;

  assert property (@(posedge clk_i) waiting_q |-> valid_i)
    else $error("valid fell before the transfer was taken");
  assert property (@(posedge clk_i) waiting_q && valid_i |-> data_i == data_q)
    else $error("data changed before the transfer was taken");

endmodule
