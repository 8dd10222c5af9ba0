// The sine and cosine of each of a head's pairs at a position. They show five cycles after the position does, which
// must hold for as long as they are needed.
module vector_angles
  import isa_pkg::*;
  import hardwire_pkg::*;
  import table_pkg::*;
#(
  parameter int unsigned Stage = 0,
  parameter int unsigned Pairs = 4,
  parameter int unsigned Tables = 2,
  localparam int unsigned Bits = $bits(fraction_t) + 1
) (
  input  logic                          clk_i,
  input  logic                          load_i,  // With the table, in the cycle before the position.
  input  logic [index_bits(Tables)-1:0] table_i,
  input  count_t                        position_i,
  output logic [Pairs-1:0][Bits-1:0]    sin_o,
  output logic [Pairs-1:0][Bits-1:0]    cos_o
);

  localparam int unsigned SignedBits = PositionBits + 1;  // The multiplier takes signed operands.

  typedef struct packed {
    logic negative;
    logic falling;
    logic [15:0] within_quadrant;
  } angle_t;

  logic [Pairs-1:0][PhaseBits-1:0] frequency;
  logic [Pairs-1:0][SignedBits-1:0] position;
  logic [Pairs-1:0][PhaseBits+SignedBits-1:0] turns;
  angle_t [2*Pairs-1:0] angle;  // The sines', then the cosines'.
  fraction_t [2*Pairs-1:0] argument, magnitude;
  logic [2*Pairs-1:0][Bits-1:0] wave_q;

  rom_macro #(.Bits(Pairs * PhaseBits), .Words(Tables), .Name($sformatf("stage%0d_frequencies", Stage))) u_frequencies (
    .clk_i, .enable_i(load_i), .address_i(table_i), .data_o(frequency)
  );

  always_comb for (int i = 0; i < Pairs; i++) position[i] = {1'b0, position_i};

  multiplier #(.Lanes(Pairs), .ABits(PhaseBits), .BBits(SignedBits)) u_phase (
    .clk_i, .a_i(frequency), .b_i(position), .product_o(turns)
  );

  always_comb begin
    for (int i = 0; i < Pairs; i++) begin
      angle[i] = turns[i][PhaseBits-1-:$bits(angle_t)];
      angle[Pairs+i] = turns[i][PhaseBits-1-:$bits(angle_t)] + $bits(angle_t)'(FractionOne);
    end
    for (int i = 0; i < 2 * Pairs; i++) begin
      argument[i] = angle[i].falling ? FractionOne - 17'(angle[i].within_quadrant) : 17'(angle[i].within_quadrant);
    end
  end

  function_table #(.Kind(TableSine), .Lanes(2 * Pairs)) u_table (.clk_i, .argument_i(argument), .value_o(magnitude));

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < 2 * Pairs; i++) wave_q[i] <= angle[i].negative ? -Bits'(magnitude[i]) : Bits'(magnitude[i]);
  end

  assign {cos_o, sin_o} = wave_q;

endmodule
