// Runs OpAttention: caches a token's key and value, then averages the visible values by their softmax weights.
// The unit is ready again RotateCycles before done_o, so that it rotates the next key while the last results leave.
// models/timing/attention_timing.cpp gives the cycles.
module attention_unit
  import isa_pkg::*;
  import attention_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Stage      = 0,
  parameter int unsigned Width      = 32,
  parameter int unsigned HeadDim    = 16,  // A power of two, up to Width.
  parameter int unsigned QueryHeads = 3,
  parameter int unsigned KvHeads    = 3,
  parameter int unsigned KvBits     = 8,
  parameter int unsigned Banks      = 3,
  parameter int unsigned PageRows   = 6,   // Positions of one page in one bank.
  parameter int unsigned Pages      = 4,
  parameter int unsigned Layers     = 2,
  parameter int unsigned Cap        = 295464,  // The soft cap, as a score. 0 leaves it out.
  parameter int unsigned Sinks      = 1,   // 0 leaves the sinks out.
  parameter int unsigned Rotates    = 1,   // 0 leaves out the Hadamard transform, and the cache's clipping.
  parameter int unsigned Centers    = 1,   // 0 leaves the keys' offsets out.
  parameter int unsigned WireCycles = 1    // Wire registers to the banks, one way.
) (
  input  logic              clk_i,
  input  logic              rst_ni,

  input  logic              command_valid_i,
  output logic              command_ready_o,
  input  command_t          command_i,
  output logic              done_o,
  output tag_t              done_tag_o,

  output address_t          a_address_o,
  input  wide_t [Width-1:0] a_data_i,

  output logic [Width-1:0]  write_mask_o,
  output address_t          write_address_o,
  output wide_t [Width-1:0] write_data_o,

  output slot_t             page_slot_o,
  output count_t            page_index_o,
  input  count_t            page_i
);

  localparam int unsigned BeatHeads = smaller(Width / HeadDim, QueryHeads);
  localparam int unsigned KvBeatHeads = smaller(KvHeads, BeatHeads);
  localparam int unsigned Lanes = BeatHeads * HeadDim;
  localparam int unsigned QueryBeats = ceil_div(QueryHeads, BeatHeads);
  localparam int unsigned KvBeats = ceil_div(KvHeads, BeatHeads);
  localparam int unsigned BeatBits = index_bits(QueryBeats);
  localparam int unsigned Rows = Pages * PageRows;
  localparam int unsigned CachedBits = index_bits(Rows * Banks);  // The width of a position in the cache.
  localparam int unsigned LayerBits = index_bits(Layers);
  localparam int unsigned NumeratorBits = WeightBits + KvBits + $clog2(Rows) + $clog2(Banks);
  localparam int unsigned DenominatorBits = score_pkg::TermBits + $clog2(Rows) + $clog2(Banks);
  localparam int unsigned DivisorBits = DenominatorBits + (Sinks != 0 ? 1 : 0);
  localparam logic [Width-1:0] LastMask = {Width{1'b1}} >> (QueryBeats * Width - QueryHeads * HeadDim);

  // From the sequencer to the wires: a beat is read, rotated and quantised, and a row's page is looked up.
  localparam int unsigned RotateCycles = Rotates != 0 ? hadamard_cycles(HeadDim) : 0;
  localparam int unsigned BeatCycles = 3;
  localparam int unsigned RowCycles = 2;
  // Out to the banks and back through a tree. The second pass starts while the maxima still have two cycles to go.
  localparam int unsigned TripCycles = 2 * WireCycles + $clog2(Banks);
  localparam int unsigned MaximaCycles =
      dot_cycles(HeadDim) + score_cycles(Cap) + (TripCycles > 2 ? TripCycles - 2 : 0);
  localparam int unsigned SumsCycles = RowCycles + WeightCycles - BeatCycles;
  localparam int unsigned DivideCycles = sink_cycles(Sinks) + ReciprocalCycles + 4;

  typedef struct packed {
    address_t result;
    slot_t slot;
    logic [LayerBits-1:0] layer;
    logic [CachedBits-1:0] position;
    logic [CachedBits-1:0] oldest;
  } job_t;

  logic start, leaving;
  address_t [Operands-1:0] operands_q;
  tag_t tag;
  job_t taken_q, job;

  bank_step_t step, bank_step;
  logic last_row, drain, write, sequencer_start;
  wide_t [Lanes-1:0] operands;
  logic [BeatBits-1:0] beat, bank_beat, divide_beat, write_beat;

  logic [index_bits(Rows)-1:0] row;
  logic [index_bits(Layers*Rows)-1:0] address;
  logic [Banks-1:0] selected;
  logic [Lanes-1:0][QueryBits-1:0] mantissas;
  logic [BeatHeads-1:0][exponent_bits(KvBits)-1:0] exponents;

  tops_t [QueryHeads-1:0] tops;
  tops_t [BeatHeads-1:0] beat_tops, raised_tops;
  logic [BeatHeads-1:0][DenominatorBits-1:0] denominators;
  logic [BeatHeads-1:0][DivisorBits-1:0] divisors;
  logic [Lanes-1:0][NumeratorBits-1:0] numerators;
  wide_t [Lanes-1:0] results;

  // A row of the store may be wider than the query.
  logic unused_lanes;
  assign unused_lanes = ^a_data_i;

  function automatic count_t oldest_visible(count_t position, count_t window);
    return window == '0 || window > position ? '0 : position - window + 1'b1;
  endfunction

  command_gate u_gate (
    .clk_i, .rst_ni, .command_valid_i, .command_ready_o, .command_i, .start_o(start), .done_i(leaving), .done_tag_o(tag)
  );

  always_ff @(posedge clk_i) begin
    if (start) begin
      operands_q <= command_i.operands;
      taken_q <= '{
        result: command_i.result,
        slot: command_i.token.slot,
        layer: LayerBits'(command_i.operation.constant),
        position: CachedBits'(command_i.token.position),
        oldest: CachedBits'(oldest_visible(command_i.token.position, command_i.operation.window))
      };
    end
  end

  attention_sequencer #(
    .QueryBeats(QueryBeats), .KvBeats(KvBeats), .MaximaCycles(MaximaCycles), .SumsCycles(SumsCycles)
  ) u_sequencer (
    .clk_i, .rst_ni, .start_i(sequencer_start), .last_row_i(last_row), .step_o(step), .drain_o(drain), .beat_o(beat)
  );

  // The reader runs ahead of the sequencer by as many cycles as the rotation takes.
  valid_line #(.Cycles(RotateCycles)) u_lead (.clk_i, .rst_ni, .data_i(start), .data_o(sequencer_start));
  delay_line #(.Bits($bits(job) + $bits(tag)), .Cycles(RotateCycles)) u_job (
    .clk_i, .data_i({taken_q, tag}), .data_o({job, done_tag_o})
  );
  assign page_slot_o = job.slot;

  attention_reader #(
    .Stage(Stage), .Width(Width), .HeadDim(HeadDim), .BeatHeads(BeatHeads), .KvBeatHeads(KvBeatHeads),
    .QueryBeats(QueryBeats), .KvBeats(KvBeats), .Layers(Layers), .Rotates(Rotates), .Centers(Centers)
  ) u_reader (
    .clk_i, .rst_ni, .start_i(start), .operands_i(operands_q), .layer_i(taken_q.layer), .address_o(a_address_o),
    .data_i(a_data_i[Lanes-1:0]), .values_o(operands)
  );

  attention_quantizer #(
    .HeadDim(HeadDim), .BeatHeads(BeatHeads), .KvBeatHeads(KvBeatHeads), .KvBits(KvBits), .Clips(Rotates)
  ) u_quantizer (
    .clk_i, .values_i(operands), .query_i(bank_step.query), .mantissas_o(mantissas), .exponents_o(exponents)
  );

  kv_walker #(.Banks(Banks), .PageRows(PageRows), .Pages(Pages), .Layers(Layers)) u_walker (
    .clk_i, .layer_i(job.layer), .oldest_i(job.oldest), .position_i(job.position),
    .walk_i(step.score || step.weigh), .last_o(last_row), .page_index_o, .page_i,
    .row_o(row), .address_o(address), .selected_o(selected)
  );

  valid_line #(.Bits(3), .Cycles(BeatCycles)) u_beat_steps (
    .clk_i, .rst_ni,
    .data_i({step.key, step.value, step.query}), .data_o({bank_step.key, bank_step.value, bank_step.query})
  );
  valid_line #(.Bits(2), .Cycles(RowCycles)) u_row_steps (
    .clk_i, .rst_ni, .data_i({step.score, step.weigh}), .data_o({bank_step.score, bank_step.weigh})
  );
  delay_line #(.Bits(BeatBits), .Cycles(BeatCycles)) u_bank_beat (.clk_i, .data_i(beat), .data_o(bank_beat));

  kv_array #(
    .HeadDim(HeadDim), .QueryHeads(QueryHeads), .KvHeads(KvHeads), .BeatHeads(BeatHeads), .KvBits(KvBits),
    .Banks(Banks), .Rows(Rows), .Layers(Layers), .Cap(Cap), .Sinks(Sinks), .WireCycles(WireCycles)
  ) u_array (
    .clk_i, .rst_ni, .step_i(bank_step), .selected_i(selected), .address_i(address), .row_i(row), .beat_i(bank_beat),
    .mantissas_i(mantissas), .exponents_i(exponents),
    .tops_o(tops), .denominators_o(denominators), .numerators_o(numerators)
  );

  delay_line #(.Bits(BeatBits), .Cycles(TripCycles)) u_divide_beat (.clk_i, .data_i(bank_beat), .data_o(divide_beat));
  beat_select #(.Count(QueryHeads), .Lanes(BeatHeads), .Bits($bits(tops_t)), .BeatBits(BeatBits)) u_tops (
    .beat_i(divide_beat), .values_i(tops), .values_o(beat_tops)
  );

  if (Sinks != 0) begin : gen_sinks
    typedef logic [index_bits(Layers*QueryBeats)-1:0] word_t;

    word_t word;

    delay_line #(.Bits($bits(word)), .Cycles(BeatCycles + TripCycles - 1)) u_word (
      .clk_i, .data_i(word_t'(job.layer * QueryBeats) + word_t'(beat)), .data_o(word)
    );
    attention_sinks #(
      .Stage(Stage), .Heads(BeatHeads), .Words(Layers * QueryBeats), .DenominatorBits(DenominatorBits)
    ) u_sinks (
      .clk_i, .word_i(word), .tops_i(beat_tops), .denominators_i(denominators), .tops_o(raised_tops),
      .denominators_o(divisors)
    );
  end else begin : gen_no_sinks
    assign {raised_tops, divisors} = {beat_tops, denominators};
  end

  attention_divider #(
    .HeadDim(HeadDim), .Heads(BeatHeads), .NumeratorBits(NumeratorBits), .DenominatorBits(DivisorBits),
    .MaxRise(Sinks != 0 ? 2 ** RiseBits - 1 : 0)
  ) u_divider (
    .clk_i, .tops_i(raised_tops), .denominators_i(divisors), .numerators_i(numerators), .results_o(results)
  );

  valid_line #(.Cycles(BeatCycles + TripCycles + DivideCycles)) u_write (
    .clk_i, .rst_ni, .data_i(drain), .data_o(write)
  );
  delay_line #(.Bits(BeatBits), .Cycles(DivideCycles)) u_write_beat (.clk_i, .data_i(divide_beat), .data_o(write_beat));

  valid_line #(.Cycles(BeatCycles + TripCycles + DivideCycles - RotateCycles)) u_leaving (
    .clk_i, .rst_ni, .data_i(drain && beat == BeatBits'(QueryBeats - 1)), .data_o(leaving)
  );

  assign done_o = write && write_beat == BeatBits'(QueryBeats - 1);
  assign write_mask_o = done_o ? LastMask : {Width{write}};
  assign write_address_o = job.result + address_t'(write_beat) * address_t'(Width);
  assign write_data_o = (Width * WideBits)'(results);

  assert property (@(posedge clk_i) start |-> command_i.operation.opcode == OpAttention)
    else $error("the attention unit does not implement opcode %0d", command_i.operation.opcode);
  assert property (@(posedge clk_i) start |-> 32'(command_i.token.position) < Rows * Banks)
    else $error("attention's position lies beyond the cache");
  assert property (@(posedge clk_i) start |-> 32'(command_i.operation.constant) < Layers)
    else $error("attention's layer is not in this stage");

endmodule
