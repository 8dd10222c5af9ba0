// Scores and their powers of two, as attention, the router and the sampler use them.
package score_pkg;

  localparam int unsigned MantissaBits = 15;
  localparam int unsigned TermBits = 24;

  typedef struct packed {
    logic signed [isa_pkg::ScoreBits-isa_pkg::ScoreFractionBits-1:0] whole;
    logic [isa_pkg::ScoreFractionBits-1:0] fraction;
  } score_t;

  // With 16 fraction bits and a sign.
  function automatic logic [17:0] log2_e();
    return 18'd94548;
  endfunction

  // The depth of soft_cap.
  function automatic int unsigned cap_cycles(int unsigned limit);
    return limit != 0 ? 8 : 0;
  endfunction

  // How far a score's whole part lies below the maximum. It saturates, since a term is 0 at the greatest distance.
  localparam int unsigned DistanceBits = 5;
  typedef logic [DistanceBits-1:0] distance_t;

  function automatic distance_t distance(logic [20:0] difference);
    return |difference[20:DistanceBits] ? '1 : difference[DistanceBits-1:0];
  endfunction

  // round(mantissa, below)
  function automatic logic [TermBits-1:0] diminish(logic [TermBits-1:0] mantissa, distance_t below);
    logic [TermBits:0] halves = {mantissa, 1'b0} >> below;
    return halves[TermBits:1] + TermBits'(halves[0]);
  endfunction

  // term(s, top), from exp2 of the score's fraction.
  function automatic logic [TermBits-1:0] term(table_pkg::fraction_t power, distance_t below);
    return diminish({MantissaBits'(power >> 1), (TermBits - MantissaBits)'(0)}, below);
  endfunction

endpackage
