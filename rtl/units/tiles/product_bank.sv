// Multiplies each of a block's mantissas by each of a plane's levels, once for all of a tile's outputs. Takes a block
// every cycle; the products show one cycle later.
module product_bank
  import isa_pkg::*;
  import tile_pkg::*;
#(
  parameter int unsigned Levels = 8
) (
  input  logic                                              clk_i,
  input  logic [BlockSize-1:0][ActivationBits-1:0]          mantissas_i,
  input  logic [Levels-1:0][LevelBits-1:0]                  levels_i,
  output logic [BlockSize-1:0][Levels-1:0][ProductBits-1:0] products_o
);

  function automatic logic [ProductBits-1:0] product(
    logic signed [ActivationBits-1:0] mantissa, logic signed [LevelBits-1:0] level
  );
    return ProductBits'(mantissa * level);
  endfunction

  // One long loop, which Verilator leaves rolled.
  always_ff @(posedge clk_i) begin
    for (int i = 0; i < BlockSize * Levels; i++) begin
      products_o[i/Levels][i%Levels] <= product(mantissas_i[i/Levels], levels_i[i%Levels]);
    end
  end

endmodule
