// The sequence number of a port's receiving half. It accepts the expected packet, refuses a damaged one, and drops any
// other. A refusal or a credit leaves one cycle after its cause.
module link_receiver #(
  parameter int unsigned NumberBits = 4
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic                  valid_i,
  input  logic                  intact_i,
  input  logic [NumberBits-1:0] number_i,
  output logic                  accept_o,
  input  logic                  pop_i,  // A packet leaves the receive buffer.
  output logic                  credit_o,
  output logic                  refusal_o,
  output logic [NumberBits-1:0] expected_o
);

  assign accept_o = valid_i && intact_i && number_i == expected_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {credit_o, refusal_o, expected_o} <= '0;
    end else begin
      credit_o <= pop_i;
      refusal_o <= valid_i && !intact_i;
      expected_o <= expected_o + NumberBits'(accept_o);
    end
  end

endmodule
