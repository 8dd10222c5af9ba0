// The number formats, and the contract between a stage's sequencer, buffers and units. docs/rtl.md explains it.
package hardwire_pkg;

  localparam int unsigned BlockSize = 32;
  localparam int unsigned WideBits = 36;

  typedef logic signed [WideBits-1:0] wide_t;

  typedef struct packed {
    logic [4:0] exponent;
    logic [BlockSize-1:0][7:0] mantissas;
  } block_t;

  // In the order of Opcode in models/isa/program.h.
  typedef enum logic [3:0] {
    OpEmbed,
    OpNorm,
    OpHeadNorm,
    OpLinear,
    OpRope,
    OpAttention,
    OpQuantize,
    OpSwiglu,
    OpAdd,
    OpHead,
    OpSample
  } opcode_e;

  // Counts wide values in the wide store, and blocks in the block store. A buffer starts on a row of its store.
  typedef logic [23:0] address_t;
  typedef logic [23:0] count_t;

  // A token's place in its wave.
  typedef logic [5:0] tag_t;

  // What the program says.
  typedef struct packed {
    opcode_e opcode;
    logic [11:0] constant;  // Among its stage's, in order of use: the matrix on the tiles, the gain, or the KV layer.
    logic [3:0] bits;  // Of the matrix's weights.
    count_t inputs;  // Values in the first operand.
    count_t outputs;  // Values in the result. For OpHead, the logits that may be sampled.
    count_t window;  // OpAttention: the positions seen, or 0 for all.
  } operation_t;

  typedef struct packed {
    logic [31:0] inverse_temperature;
    logic [31:0] top_p;
    logic [31:0] top_k;
    logic [63:0] seed;
  } sampling_t;

  // What the dispatcher says.
  typedef struct packed {
    logic [7:0] slot;
    count_t id;
    count_t position;
    logic samples;
    sampling_t sampling;
  } token_t;

  // One instruction for one token.
  typedef struct packed {
    operation_t operation;
    token_t token;
    tag_t tag;
    address_t [2:0] operands;
    address_t result;
  } command_t;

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
