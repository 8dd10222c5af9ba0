// The widths and depths that the tile unit's modules share.
package tile_pkg;

  localparam int unsigned LevelBits = 8;
  localparam int unsigned ScaleBits = 6;
  localparam int unsigned ProductBits = 15;  // A mantissa is never -128.
  localparam int unsigned DotBits = 20;

  // From a pass's last cycle at a tile's inputs to its sums at the outputs.
  localparam int unsigned TileCycles = 6;

  // Enough to tell `count` things apart, and never none.
  function automatic int unsigned index_bits(int unsigned count);
    return count > 1 ? $clog2(count) : 1;
  endfunction

  function automatic int unsigned smaller(int unsigned a, int unsigned b);
    return a < b ? a : b;
  endfunction

  function automatic int unsigned ceil_div(int unsigned value, int unsigned divisor);
    return (value + divisor - 1) / divisor;
  endfunction

endpackage
