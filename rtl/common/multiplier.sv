// The signed product in each lane. Takes operands every cycle; products show two cycles later. The first cycle
// multiplies by each digit of `b_i`, which should be the narrower operand, and the second adds.
module multiplier #(
  parameter int unsigned Lanes = 1,
  parameter int unsigned ABits = 36,
  parameter int unsigned BBits = 18,  // More than MaxDigitBits.
  parameter int unsigned MaxDigitBits = 6,  // The widest digit that one cycle can multiply `a_i` by, with its wires.
  localparam int unsigned Bits = ABits + BBits
) (
  input  logic                        clk_i,
  input  logic [Lanes-1:0][ABits-1:0] a_i,
  input  logic [Lanes-1:0][BBits-1:0] b_i,
  output logic [Lanes-1:0][Bits-1:0]  product_o
);

  localparam int unsigned Digits = hardwire_pkg::ceil_div(BBits, MaxDigitBits);
  localparam int unsigned DigitBits = hardwire_pkg::ceil_div(BBits, Digits);
  localparam int unsigned PartBits = ABits + DigitBits;

  typedef logic [PartBits-1:0] part_t;
  typedef logic [Bits-1:0] sum_t;

  part_t [Lanes-1:0][Digits-1:0] parts_q;

  // Both sums are carry_save_adder's tree. That module would need signals across all lanes, which simulate slowly.

  // The last row is subtracted. The 1 that negates it takes an empty place, where synthesis would add a row.
  function automatic part_t by_signed(part_t a, logic [DigitBits-1:0] digit);
    part_t queue[3*DigitBits-4];
    for (int row = 0; row < DigitBits - 1; row++) queue[row] = digit[row] ? a << row : '0;
    queue[DigitBits-1] = digit[DigitBits-1] ? ~(a << DigitBits - 1) : '0;
    queue[1][0] = digit[DigitBits-1];
    for (int step = 0; step < DigitBits - 2; step++) begin
      part_t x = queue[3*step], y = queue[3*step+1], z = queue[3*step+2];
      queue[DigitBits+2*step] = ((x & y) | ((x ^ y) & z)) << 1;
      queue[DigitBits+2*step+1] = x ^ y ^ z;
    end
    return queue[3*DigitBits-6] + queue[3*DigitBits-5];
  endfunction

  function automatic sum_t add(part_t [Digits-1:0] parts);
    sum_t queue[3*Digits-4];
    for (int d = 0; d < Digits; d++) queue[d] = Bits'(signed'(parts[d])) << d * DigitBits;
    for (int step = 0; step < Digits - 2; step++) begin
      sum_t x = queue[3*step], y = queue[3*step+1], z = queue[3*step+2];
      queue[Digits+2*step] = ((x & y) | ((x ^ y) & z)) << 1;
      queue[Digits+2*step+1] = x ^ y ^ z;
    end
    return queue[3*Digits-6] + queue[3*Digits-5];
  endfunction

  // Only the highest digit has a sign.
  function automatic part_t [Digits-1:0] multiply(logic signed [ABits-1:0] a, logic signed [BBits-1:0] b);
    logic [Digits-1:0][DigitBits-1:0] digits = (Digits * DigitBits)'(b);
    part_t wide = PartBits'(a);
    for (int d = 0; d < Digits - 1; d++) multiply[d] = wide * PartBits'(digits[d]);
    multiply[Digits-1] = by_signed(wide, digits[Digits-1]);
  endfunction

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Lanes; i++) begin
      parts_q[i] <= multiply(a_i[i], b_i[i]);
      product_o[i] <= add(parts_q[i]);
    end
  end

endmodule
