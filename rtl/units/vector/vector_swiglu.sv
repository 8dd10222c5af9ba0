// SwiGLU and the other gated activations, which differ in their table. Only those that `Ops` names are built. Takes
// rows every cycle; the result shows eight cycles later.
module vector_swiglu
  import isa_pkg::*;
  import hardwire_pkg::*;
  import table_pkg::*;
#(
  parameter int unsigned Width = 32,
  parameter int unsigned Ops   = 1 << OpSwiglu,  // A bit for each opcode.
  parameter int unsigned Limit = 458752          // Of OpClampedSwiglu, as a wide value.
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  opcode_e           opcode_i,  // Holds until the last result.
  input  logic              valid_i,
  input  wide_t [Width-1:0] gate_i,
  input  wide_t [Width-1:0] up_i,
  output logic              valid_o,
  output wide_t [Width-1:0] row_o
);

  localparam int unsigned ShareBits = $bits(fraction_t) + 1;
  localparam int unsigned GatedBits = WideBits + ShareBits;
  localparam int unsigned ProductBits = 2 * WideBits;
  localparam int unsigned RoundedBits = ProductBits - 16;
  localparam wide_t One = wide_t'(FractionOne);
  localparam wide_t Most = wide_t'(Limit);

  localparam int unsigned Tables = 3;
  localparam logic [Tables-1:0] Built = {Ops[OpClampedSwiglu], Ops[OpGeglu], Ops[OpSwiglu] || Ops[OpGlu]};

  logic geglu, clamped, glu;
  logic [Width-1:0] over;
  fraction_t [Width-1:0] argument;
  fraction_t [Tables-1:0][Width-1:0] of_magnitude;
  logic [Width-1:0][ShareBits-1:0] share;
  logic [Width-1:0][GatedBits-1:0] gated;
  logic [Width-1:0][ProductBits-1:0] product;
  logic [Width-1:0][RoundedBits-1:0] rounded;
  wide_t [Width-1:0] early_gate, gate, factor, late_gate, early_up, up, activation_q, row_d;

  // A constant, unless the stage has several of the ops.
  function automatic logic runs(opcode_e opcode, opcode_e wanted);
    return Ops[wanted] && (Ops == 1 << wanted || opcode == wanted);
  endfunction

  assign geglu = runs(opcode_i, OpGeglu);
  assign clamped = runs(opcode_i, OpClampedSwiglu);
  assign glu = runs(opcode_i, OpGlu);

  // round(value * s, 16), or for a negative gate round(value - value * s, 16), in one adder.
  function automatic wide_t activation(wide_t value, logic negative, logic [GatedBits-1:0] by_share);
    logic [GatedBits-1:0] base = GatedBits'({negative ? value : WideBits'(0), 15'h4000, negative});
    return WideBits'((base + (negative ? ~by_share : by_share)) >> 16);
  endfunction

  // Cycles 1 and 2. The sigmoid's table spans magnitudes up to 16, and the others up to 8.
  always_comb begin
    for (int i = 0; i < Width; i++) begin
      over[i] = clamped && signed'(gate_i[i]) > Most;
      early_gate[i] = over[i] ? Most : gate_i[i];
      early_up[i] = !clamped ? up_i[i] : signed'(up_i[i]) > Most ? One + Most :
          signed'(up_i[i]) < -Most ? One - Most : One + up_i[i];
      argument[i] = over[i] ? argument_for(Most, 1'b1) : argument_for(gate_i[i], geglu || clamped);
    end
  end

  for (genvar index = 0; index < Tables; index++) begin : gen_table
    if (Built[index]) begin : gen_built
      localparam table_e Kind = index == 0 ? TableSigmoid : index == 1 ? TableGelu : TableQuickGelu;

      function_table #(.Kind(Kind), .Lanes(Width)) u_table (
        .clk_i, .argument_i(argument), .value_o(of_magnitude[index])
      );
    end else begin : gen_absent
      assign of_magnitude[index] = {Width{fraction_t'(0)}};
    end
  end

  delay_line #(.Bits(Width * WideBits), .Cycles(2)) u_gate (.clk_i, .data_i(early_gate), .data_o(gate));

  // Cycles 3 to 5. OpGlu wants the share itself, and so takes that share of one.
  always_comb begin
    for (int i = 0; i < Width; i++) begin
      share[i] = {1'b0, of_magnitude[{clamped, geglu}][i]};
      factor[i] = glu ? One : gate[i];
    end
  end

  multiplier #(.Lanes(Width), .ABits(WideBits), .BBits(ShareBits)) u_gated (
    .clk_i, .a_i(factor), .b_i(share), .product_o(gated)
  );
  delay_line #(.Bits(Width * WideBits), .Cycles(2)) u_late_gate (.clk_i, .data_i(gate), .data_o(late_gate));
  delay_line #(.Bits(Width * WideBits), .Cycles(5)) u_up (.clk_i, .data_i(early_up), .data_o(up));

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Width; i++) begin
      activation_q[i] <= activation(glu ? One : late_gate[i], late_gate[i][WideBits-1], gated[i]);
    end
  end

  // Cycles 6 to 8.
  multiplier #(.Lanes(Width), .ABits(WideBits), .BBits(WideBits)) u_product (
    .clk_i, .a_i(activation_q), .b_i(up), .product_o(product)
  );

  always_comb for (int i = 0; i < Width; i++) rounded[i] = product[i][16+:RoundedBits] + RoundedBits'(product[i][15]);

  saturate #(.Lanes(Width), .InBits(RoundedBits)) u_saturate (.value_i(rounded), .value_o(row_d));

  always_ff @(posedge clk_i) row_o <= row_d;

  valid_line #(.Cycles(8)) u_valid (.clk_i, .rst_ni, .data_i(valid_i), .data_o(valid_o));

endmodule
