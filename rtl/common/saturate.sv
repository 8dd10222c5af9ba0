// clamp(x, 2^(OutBits-1) - 1) of a signed value in each lane. InBits is at least OutBits. Combinational.
module saturate #(
  parameter int unsigned Lanes = 1,
  parameter int unsigned InBits = 37,
  parameter int unsigned OutBits = 36
) (
  input  logic [Lanes-1:0][InBits-1:0]  value_i,
  output logic [Lanes-1:0][OutBits-1:0] value_o
);

  localparam logic signed [InBits-1:0] Limit = InBits'({(OutBits - 1) {1'b1}});

  function automatic logic [OutBits-1:0] clamp(logic signed [InBits-1:0] value);
    return OutBits'(value > Limit ? Limit : value < -Limit ? -Limit : value);
  endfunction

  always_comb for (int i = 0; i < Lanes; i++) value_o[i] = clamp(value_i[i]);

endmodule
