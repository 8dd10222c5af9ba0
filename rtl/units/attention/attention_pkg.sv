// The widths, steps and pipeline depths that the parts of the attention unit share.
package attention_pkg;

  localparam int unsigned QueryExponentBits = $clog2(isa_pkg::WideBits - isa_pkg::QueryBits + 1);
  localparam int unsigned WeightBits = isa_pkg::QueryBits - 1;  // A softmax weight is never negative.

  // A score's whole part, with room to add a value's exponent.
  localparam int unsigned TopBits = isa_pkg::ScoreBits - isa_pkg::ScoreFractionBits + 1;
  typedef logic signed [TopBits-1:0] top_t;

  typedef struct packed {
    top_t value_top;
    top_t top;
  } tops_t;

  function automatic top_t whole_top(logic signed [TopBits-2:0] whole);
    return TopBits'(whole);
  endfunction

  // What the banks do in a cycle. The last beat of the query comes with the first row to score.
  typedef struct packed {
    logic key;
    logic value;
    logic query;
    logic score;
    logic weigh;
  } bank_step_t;

  // From a row's weigh step to its weight, and from a denominator to its reciprocal.
  localparam int unsigned WeightCycles = 4;
  localparam int unsigned ReciprocalCycles = 4;

  // From a beat of a query or a key to its Hadamard transform.
  function automatic int unsigned hadamard_cycles(int unsigned head_dim);
    return ($clog2(head_dim) + 1) / 2 + 1;
  endfunction

  // From a row's score step to its dot product, and from that to its score.
  function automatic int unsigned dot_cycles(int unsigned head_dim);
    return 3 + $clog2(head_dim);
  endfunction
  function automatic int unsigned score_cycles(int unsigned cap);
    return 2 + score_pkg::cap_cycles(cap);
  endfunction

  // From a denominator to the one that includes its head's sink.
  function automatic int unsigned sink_cycles(int unsigned sinks);
    return sinks != 0 ? 2 : 0;
  endfunction

  // How far a sink lies above the highest score. It saturates, since every result is 0 at the greatest rise.
  localparam int unsigned RiseBits = 7;

  // The bits that the exponent of a cached key or value needs.
  function automatic int unsigned exponent_bits(int unsigned kv_bits);
    return $clog2(isa_pkg::WideBits - kv_bits + 1);
  endfunction

endpackage
