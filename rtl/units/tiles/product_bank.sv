// Multiplies some of a block's mantissas by each of a plane's levels, once for all of a tile's outputs. Takes operands
// every cycle; the products show two cycles later. The first cycle only brings the operands here from across the tile.
module product_bank
  import isa_pkg::*;
  import tile_pkg::*;
#(
  parameter int unsigned Lanes = 4,
  parameter int unsigned Levels = 8
) (
  input  logic                                          clk_i,
  input  logic [Lanes-1:0][ActivationBits-1:0]          mantissas_i,
  input  logic [Levels-1:0][LevelBits-1:0]              levels_i,
  output logic [Lanes-1:0][Levels-1:0][ProductBits-1:0] products_o
);

  logic [Lanes-1:0][ActivationBits-1:0] mantissas_q;
  logic [Levels-1:0][LevelBits-1:0] levels_q;

  function automatic logic [ProductBits-1:0] product(
    logic signed [ActivationBits-1:0] mantissa, logic signed [LevelBits-1:0] level
  );
    return ProductBits'(mantissa * level);
  endfunction

  always_ff @(posedge clk_i) begin
    mantissas_q <= mantissas_i;
    levels_q <= levels_i;
    for (int i = 0; i < Lanes * Levels; i++) begin
      products_o[i/Levels][i%Levels] <= product(mantissas_q[i/Levels], levels_q[i%Levels]);
    end
  end

endmodule
