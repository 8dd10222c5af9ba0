// The types that hold the chip's numbers, and helpers for sizing. Their widths come from isa_pkg, which is generated
// from rtl/spec/isa.toml. docs/arithmetic.md is the specification.
package hardwire_pkg;
  import isa_pkg::*;

  typedef logic signed [WideBits-1:0] wide_t;

  // Stands for the wide values `mantissas[i] << exponent`.
  typedef struct packed {
    logic [ExponentBits-1:0] exponent;
    logic [BlockSize-1:0][ActivationBits-1:0] mantissas;
  } block_t;

  // No exponent exceeds WideBits - ActivationBits, so a shifter needs only these low bits of one.
  typedef logic [$clog2(WideBits-ActivationBits+1)-1:0] block_shift_t;

  // Stands for multiplier / 2^shift. Each row of a matrix has one, and each channel of a gain.
  typedef struct packed {
    logic [ShiftBits-1:0] shift;
    logic [MultiplierBits-1:0] multiplier;
  } factor_t;

  localparam int unsigned SignatureBits = 32;

  // One hop of the ROMs' self-test. tested_rom.sv gives the protocol.
  typedef struct packed {
    logic start;
    logic done;
    logic [SignatureBits-1:0] signature;
  } rom_test_t;

  // The width of an index into `count` things. It is at least 1, since no signal has zero bits.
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
