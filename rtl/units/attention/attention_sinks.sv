// Adds each head's sink to its denominator, and raises its maximum to the sink's. Takes a beat every cycle, and that
// beat's word of the ROM is named a cycle earlier. Results show SinkCycles later.
module attention_sinks
  import attention_pkg::*;
  import hardwire_pkg::*;
  import score_pkg::*;
#(
  parameter int unsigned Stage           = 0,
  parameter int unsigned Heads           = 2,
  parameter int unsigned Words           = 2,
  parameter int unsigned DenominatorBits = 29
) (
  input  logic                                  clk_i,
  input  logic [index_bits(Words)-1:0]          word_i,
  input  tops_t [Heads-1:0]                     tops_i,
  input  logic [Heads-1:0][DenominatorBits-1:0] denominators_i,
  output tops_t [Heads-1:0]                     tops_o,
  output logic [Heads-1:0][DenominatorBits:0]   denominators_o
);

  typedef struct packed {
    logic signed [TopBits-2:0] whole;
    logic [MantissaBits-1:0] mantissa;
  } sink_t;

  sink_t [Heads-1:0] sinks;
  top_t [Heads-1:0] above, below;
  tops_t [Heads-1:0] tops_q;
  logic [Heads-1:0][RiseBits-1:0] rises_q;
  distance_t [Heads-1:0] below_q;
  logic [Heads-1:0][MantissaBits-1:0] mantissas_q;
  logic [Heads-1:0][DenominatorBits:0] denominators_q, aligned;

  rom_macro #(.Bits($bits(sinks)), .Words(Words), .Name($sformatf("stage%0d_sinks", Stage))) u_sinks (
    .clk_i, .enable_i(1'b1), .address_i(word_i), .data_o(sinks)
  );

  always_comb begin
    for (int head = 0; head < Heads; head++) begin
      above[head] = whole_top(sinks[head].whole) - tops_i[head].top;
      below[head] = tops_i[head].top - whole_top(sinks[head].whole);
    end
  end

  round_shift #(.Lanes(Heads), .Bits(DenominatorBits + 1), .ShiftBits(RiseBits)) u_align (
    .value_i(denominators_q), .shift_i(rises_q), .value_o(aligned)
  );

  always_ff @(posedge clk_i) begin
    tops_q <= tops_i;
    for (int head = 0; head < Heads; head++) begin
      rises_q[head] <= above[head][TopBits-1] ? '0 : |above[head][TopBits-1:RiseBits] ? '1 : RiseBits'(above[head]);
      below_q[head] <= below[head][TopBits-1] ? '0 : distance(below[head]);
      mantissas_q[head] <= sinks[head].mantissa;
      denominators_q[head] <= {1'b0, denominators_i[head]};

      tops_o[head] <= {tops_q[head].value_top, tops_q[head].top + top_t'(rises_q[head])};
      denominators_o[head] <= aligned[head] +
          (DenominatorBits + 1)'(diminish({mantissas_q[head], (TermBits - MantissaBits)'(0)}, below_q[head]));
    end
  end

endmodule
