// round(x, shift - Left) of a signed value in each lane. `shift_i` is unsigned and may exceed the value's width; a
// shift that can be negative is given with Left added. Combinational.
module round_shift #(
  parameter int unsigned Lanes = 1,
  parameter int unsigned Bits = 36,
  parameter int unsigned ShiftBits = 6,
  parameter int unsigned Left = 0,
  localparam int unsigned OutBits = Bits + Left
) (
  input  logic [Lanes-1:0][Bits-1:0]      value_i,
  input  logic [Lanes-1:0][ShiftBits-1:0] shift_i,
  output logic [Lanes-1:0][OutBits-1:0]   value_o
);

  function automatic logic [OutBits-1:0] round(logic [Bits-1:0] value, logic [ShiftBits-1:0] shift);
    logic [OutBits:0] halves = signed'({value, {(Left + 1) {1'b0}}}) >>> shift;
    return halves[OutBits:1] + OutBits'(halves[0]);
  endfunction

  always_comb for (int i = 0; i < Lanes; i++) value_o[i] = round(value_i[i], shift_i[i]);

endmodule
