// The signed product in each lane. Takes operands every cycle; products show two cycles later. The first cycle
// multiplies by each half of `b_i`, which should be the narrower operand, and the second adds.
module multiplier #(
  parameter int unsigned Lanes = 1,
  parameter int unsigned ABits = 36,
  parameter int unsigned BBits = 18,
  localparam int unsigned Bits = ABits + BBits
) (
  input  logic                        clk_i,
  input  logic [Lanes-1:0][ABits-1:0] a_i,
  input  logic [Lanes-1:0][BBits-1:0] b_i,
  output logic [Lanes-1:0][Bits-1:0]  product_o
);

  localparam int unsigned Split = BBits / 2;
  localparam int unsigned LowBits = ABits + Split;
  localparam int unsigned HighBits = Bits - Split;

  logic [Lanes-1:0][LowBits-1:0] low_q;
  logic [Lanes-1:0][HighBits-1:0] high_q;

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Lanes; i++) begin
      low_q[i] <= LowBits'(signed'(a_i[i])) * signed'(LowBits'(b_i[i][Split-1:0]));
      high_q[i] <= HighBits'(signed'(a_i[i])) * HighBits'(signed'(b_i[i][BBits-1:Split]));
      product_o[i] <= {high_q[i], Split'(0)} + Bits'(signed'(low_q[i]));
    end
  end

endmodule
