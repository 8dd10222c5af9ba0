// Multiplies each of a block's mantissas by each of a plane's levels, once for all of a tile's outputs. Takes a block
// every cycle; the products show one cycle later.
module product_bank
  import hardwire_pkg::*;
  import tile_pkg::*;
#(
  parameter int unsigned Levels = 8
) (
  input  logic                                              clk_i,
  input  logic [BlockSize-1:0][7:0]                         mantissas_i,
  input  logic [Levels-1:0][LevelBits-1:0]                  levels_i,
  output logic [BlockSize-1:0][Levels-1:0][ProductBits-1:0] products_o
);

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < BlockSize; i++) begin
      for (int level = 0; level < Levels; level++) begin
        products_o[i][level] <= ProductBits'(signed'(mantissas_i[i])) * ProductBits'(signed'(levels_i[level]));
      end
    end
  end

endmodule
