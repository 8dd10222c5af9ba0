// The offsets of one beat of a key, as wide values. They show two cycles after their word is named, and are 0 without
// `read_i`.
module key_offsets
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Stage = 0,
  parameter int unsigned Lanes = 4,
  parameter int unsigned Words = 2
) (
  input  logic                         clk_i,
  input  logic                         read_i,
  input  logic [index_bits(Words)-1:0] word_i,
  output wide_t [Lanes-1:0]            offsets_o
);

  logic read_q;
  factor_t [Lanes-1:0] factors;
  logic [Lanes-1:0][ShiftBits-1:0] shifts;
  wide_t [Lanes-1:0] multipliers, offsets_d;

  rom_macro #(.Bits($bits(factors)), .Words(Words), .Name($sformatf("stage%0d_key_offsets", Stage))) u_factors (
    .clk_i, .enable_i(read_i), .address_i(word_i), .data_o(factors)
  );

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      multipliers[i] = WideBits'(signed'({factors[i].multiplier, WideFractionBits'(0)}));
      shifts[i] = factors[i].shift;
    end
  end

  round_shift #(.Lanes(Lanes)) u_round (.value_i(multipliers), .shift_i(shifts), .value_o(offsets_d));

  always_ff @(posedge clk_i) begin
    read_q <= read_i;
    offsets_o <= read_q ? offsets_d : (Lanes * WideBits)'(0);
  end

endmodule
