// share(x[], b) and share_clipped(x[], b) of docs/arithmetic.md, two cycles after their operands.
module share_proof
  import isa_pkg::WideBits;
  import hardwire_pkg::*;
#(
  parameter int unsigned Groups = 1,
  parameter int unsigned Size   = 2,
  parameter int unsigned Bits   = 8,
  parameter int unsigned Clips  = 0
) (
  input logic                    clk_i,
  input wide_t [Groups*Size-1:0] value_i
);

  localparam int unsigned Lanes = Groups * Size;

  typedef logic signed [WideBits+2:0] exact_t;
  typedef logic [$clog2(WideBits-Bits+1)-1:0] exponent_t;

  localparam exact_t Limit = (1 << (Bits - 1)) - 1;
  localparam exact_t Range = Limit + (Clips != 0 ? 3 : 1);  // Every magnitude is below Range * 2^exponent.

  logic [Lanes-1:0][Bits-1:0] mantissa_o;
  exponent_t [Groups-1:0] exponent_o;

  share #(.Groups(Groups), .Size(Size), .Bits(Bits), .Clips(Clips)) u_dut (.*);

  logic [1:0] filled_q = '0;
  wide_t [1:0][Lanes-1:0] values_q;

  always_ff @(posedge clk_i) begin
    filled_q <= {filled_q[0], 1'b1};
    values_q <= {values_q[0], value_i};
  end

  function automatic logic fits(wide_t [Size-1:0] run, exponent_t exponent);
    exact_t bound = Range << exponent;
    fits = 1'b1;
    for (int i = 0; i < Size; i++) fits &= -bound < exact_t'(signed'(run[i])) && exact_t'(signed'(run[i])) < bound;
  endfunction

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
    wide_t [Size-1:0] run;
    exponent_t exponent;
    exact_t rounded, mantissa;

    assign run = values_q[1][lane/Size*Size+:Size];
    assign exponent = exponent_o[lane/Size];
    assign rounded = (exact_t'(signed'(values_q[1][lane])) + (exact_t'(1) << exponent >> 1)) >>> exponent;
    assign mantissa = exact_t'(signed'(mantissa_o[lane]));

    is_a_wide_value: assume property (@(posedge clk_i) value_i[lane] != wide_t'(1) << (WideBits - 1));

    least_exponent: assert property (@(posedge clk_i)
      filled_q[1] |-> fits(run, exponent) && (exponent == 0 || !fits(run, exponent - 1'b1)));
    rounds_and_clamps: assert property (@(posedge clk_i)
      filled_q[1] |-> mantissa == (rounded > Limit ? Limit : rounded < -Limit ? -Limit : rounded));

    clamped: cover property (@(posedge clk_i) filled_q[1] && rounded > Limit);
  end

endmodule
