// For each output, adds the 32 products that its ROM codes select. Takes codes every cycle; the dot products show two
// cycles later.
module select_add_lanes
  import isa_pkg::*;
  import tile_pkg::*;
#(
  parameter int unsigned Outputs = 2,
  parameter int unsigned CodeBits = 3
) (
  input  logic                                                   clk_i,
  input  logic [BlockSize-1:0][2**CodeBits-1:0][ProductBits-1:0] products_i,
  input  logic [CodeBits-1:0][Outputs-1:0][BlockSize-1:0]        codes_i,
  output logic [Outputs-1:0][DotBits-1:0]                        dots_o
);

  localparam int unsigned Parts = 8;  // The first cycle also selects, so it adds only a few lanes.
  localparam int unsigned PartLanes = BlockSize / Parts;
  localparam int unsigned PartBits = ProductBits + $clog2(PartLanes);

  // Flipping a product's sign bit adds 2^14, so the adders extend no signs. The 32 offsets flip the total's sign bit.
  localparam logic [ProductBits-1:0] ProductSign = 1 << (ProductBits - 1);
  localparam logic [DotBits-1:0] DotSign = 1 << (DotBits - 1);

  logic [Outputs*BlockSize-1:0][ProductBits-1:0] selected;
  logic [Outputs*Parts-1:0][PartBits-1:0] parts_d, parts_q;
  logic [Outputs-1:0][DotBits-1:0] totals;

  always_comb begin
    for (int lane = 0; lane < Outputs * BlockSize; lane++) begin
      logic [CodeBits-1:0] code;
      for (int b = 0; b < CodeBits; b++) code[b] = codes_i[b][lane/BlockSize][lane%BlockSize];
      selected[lane] = products_i[lane%BlockSize][code] ^ ProductSign;
    end
  end

  carry_save_adder #(.Lanes(Outputs * Parts), .Terms(PartLanes), .Bits(ProductBits)) u_parts (
    .terms_i(selected), .sum_o(parts_d)
  );
  carry_save_adder #(.Lanes(Outputs), .Terms(Parts), .Bits(PartBits)) u_totals (.terms_i(parts_q), .sum_o(totals));

  always_ff @(posedge clk_i) begin
    parts_q <= parts_d;
    for (int o = 0; o < Outputs; o++) dots_o[o] <= totals[o] ^ DotSign;
  end

endmodule
