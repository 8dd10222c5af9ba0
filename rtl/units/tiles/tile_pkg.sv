// The widths and depths that the tile unit's modules share.
package tile_pkg;

  localparam int unsigned ProductBits = 15;  // A mantissa is never -128.
  localparam int unsigned DotBits = 20;

  // From a pass's last cycle at a tile's inputs to its sums at the outputs.
  localparam int unsigned TileCycles = 6;
  localparam int unsigned ScaleCycles = 4;  // The latency of row_scale.

endpackage
