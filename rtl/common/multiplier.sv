// The signed product in each lane. Takes operands every cycle; products show two cycles later. The first cycle
// multiplies by each digit of `b_i`, which should be the narrower operand, and the second adds.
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

  localparam int unsigned MaxDigitBits = 6;  // The widest digit that one cycle can multiply by, with its wires.
  localparam int unsigned Digits = hardwire_pkg::ceil_div(BBits, MaxDigitBits);
  localparam int unsigned DigitBits = hardwire_pkg::ceil_div(BBits, Digits);
  localparam int unsigned PartBits = ABits + DigitBits;

  typedef logic [Digits-1:0][PartBits-1:0] parts_t;

  parts_t [Lanes-1:0] parts_q;
  logic [Lanes-1:0][Digits-1:0][Bits-1:0] terms;
  logic [Lanes-1:0][Bits-1:0] sums;

  // Only the highest digit has a sign.
  function automatic parts_t multiply(logic signed [ABits-1:0] a, logic signed [BBits-1:0] b);
    logic [Digits-1:0][DigitBits-1:0] digits = (Digits * DigitBits)'(b);
    for (int d = 0; d < Digits - 1; d++) multiply[d] = PartBits'(a) * signed'(PartBits'(digits[d]));
    multiply[Digits-1] = PartBits'(a) * PartBits'(signed'(digits[Digits-1]));
  endfunction

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      for (int d = 0; d < Digits; d++) terms[i][d] = Bits'(signed'(parts_q[i][d])) << d * DigitBits;
    end
  end

  carry_save_adder #(.Lanes(Lanes), .Terms(Digits), .Bits(Bits), .SumBits(Bits)) u_add (.terms_i(terms), .sum_o(sums));

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Lanes; i++) parts_q[i] <= multiply(a_i[i], b_i[i]);
    product_o <= sums;
  end

endmodule
