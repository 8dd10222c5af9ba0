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

  typedef logic [PartBits-1:0] part_t;

  logic [Lanes-1:0][Digits-1:0][DigitBits-1:0] digits;
  part_t [Lanes-1:0][DigitBits-1:0] top_rows;
  part_t [Lanes-1:0] top_parts;
  part_t [Lanes-1:0][Digits-1:0] parts_q;
  logic [Lanes-1:0][Digits-1:0][Bits-1:0] shifted;
  logic [Lanes-1:0][Bits-1:0] sums;

  function automatic part_t widen(logic signed [ABits-1:0] a);
    return PartBits'(a);
  endfunction

  // The top digit's last row is subtracted. The 1 that negates it takes an empty place, where synthesis would add a row.
  function automatic part_t [DigitBits-1:0] signed_rows(part_t a, logic [DigitBits-1:0] digit);
    for (int row = 0; row < DigitBits - 1; row++) signed_rows[row] = digit[row] ? a << row : '0;
    signed_rows[DigitBits-1] = digit[DigitBits-1] ? ~(a << DigitBits - 1) : '0;
    signed_rows[1][0] = digit[DigitBits-1];
  endfunction

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      digits[i] = (Digits * DigitBits)'(signed'(b_i[i]));
      top_rows[i] = signed_rows(widen(a_i[i]), digits[i][Digits-1]);
    end
  end

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      for (int d = 0; d < Digits; d++) shifted[i][d] = Bits'(signed'(parts_q[i][d])) << d * DigitBits;
    end
  end

  carry_save_adder #(.Lanes(Lanes), .Terms(DigitBits), .Bits(PartBits), .SumBits(PartBits)) u_top (
    .terms_i(top_rows), .sum_o(top_parts)
  );
  carry_save_adder #(.Lanes(Lanes), .Terms(Digits), .Bits(Bits), .SumBits(Bits)) u_add (
    .terms_i(shifted), .sum_o(sums)
  );

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Lanes; i++) begin
      for (int d = 0; d < Digits - 1; d++) parts_q[i][d] <= widen(a_i[i]) * PartBits'(digits[i][d]);
      parts_q[i][Digits-1] <= top_parts[i];
    end
    product_o <= sums;
  end

endmodule
