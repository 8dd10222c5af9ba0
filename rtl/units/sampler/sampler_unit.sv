// Runs OpSample in a fixed time, with three passes over the candidates: one sums their terms, one makes the top-p cut
// and one draws. The unit holds one command at a time, and is ready again in the cycle of done_o.
// models/timing/sampler_timing.cpp gives the cycles.
module sampler_unit
  import isa_pkg::*;
  import hardwire_pkg::*;
  import score_pkg::*;
  import table_pkg::*;
#(
  parameter int unsigned Width      = 32,
  parameter int unsigned Candidates = 64,
  parameter int unsigned Cap        = 1966080  // The logits' soft cap as a wide value, or 0 for none.
) (
  input  logic              clk_i,
  input  logic              rst_ni,

  input  logic              command_valid_i,
  output logic              command_ready_o,
  input  command_t          command_i,
  output logic              done_o,
  output tag_t              done_tag_o,
  output count_t            sampled_o,

  output address_t          a_address_o,
  input  wide_t [Width-1:0] a_data_i
);

  localparam int unsigned IndexBits = index_bits(Candidates);
  localparam int unsigned LaneBits = $clog2(Width);
  localparam int unsigned SumBits = TermBits + $clog2(Candidates);

  // The schedule, in cycles from the one after the command. A pass reads a candidate's value or sum each cycle.
  localparam int unsigned LogitCycles = 1 + cap_cycles(Cap);  // From reading a logit to its capped value.
  localparam int unsigned TermCycles = LogitCycles + 8;
  localparam int unsigned RandomCycles = 25;
  localparam int unsigned CutStart = Candidates + TermCycles + 1;
  localparam int unsigned CutEnd = CutStart + Candidates + 1;
  localparam int unsigned DrawStart = (CutEnd > RandomCycles ? CutEnd : RandomCycles) + 1;
  localparam int unsigned Done = DrawStart + Candidates + 1;
  localparam int unsigned TimeBits = $clog2(Done + 1);

  logic start;
  logic [TimeBits-1:0] time_q, count_q;
  address_t candidates_q, offset;
  logic [31:0] inverse_temperature_q, random;
  fraction_t top_p_q;

  logic weigh, cut, draw, add, store_q, cut_q, draw_q;
  logic [IndexBits-1:0] index_q, store_index;
  logic [LaneBits-1:0] lane_q;
  wide_t value, logit;
  logic [TermBits-1:0] new_term;
  logic [SumBits-1:0] total_q, sum, kept_q;
  logic [SumBits+18:0] threshold;
  logic [SumBits+33:0] drawn;

  // How many candidates take part. A greedy request draws from one candidate.
  function automatic count_t taking_part(count_t candidates, logic [31:0] inverse_temperature, logic [31:0] top_k);
    logic cuts = top_k != '0 && top_k < 32'(candidates);
    return inverse_temperature == '0 ? count_t'(1) : cuts ? count_t'(top_k) : candidates;
  endfunction

  function automatic logic in_pass(logic [TimeBits-1:0] now, int unsigned first);
    return now >= TimeBits'(first) && now < TimeBits'(first + Candidates);
  endfunction

  assign done_o = time_q == TimeBits'(Done);

  command_gate u_gate (
    .clk_i, .rst_ni, .command_valid_i, .command_ready_o, .command_i, .start_o(start), .done_i(done_o), .done_tag_o
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) time_q <= '0;
    else time_q <= command_ready_o ? '0 : time_q + 1'b1;
  end

  always_ff @(posedge clk_i) begin
    if (start) begin
      candidates_q <= command_i.operands[0];
      inverse_temperature_q <= command_i.token.sampling.inverse_temperature;
      top_p_q <= |command_i.token.sampling.top_p[31:16] ? FractionOne : 17'(command_i.token.sampling.top_p[15:0]);
      count_q <= TimeBits'(taking_part(
          command_i.operation.inputs, command_i.token.sampling.inverse_temperature, command_i.token.sampling.top_k
      ));
    end
  end

  // The cut and the draw each want the first candidate that passes a test, so they run backwards and keep the latest.
  // A candidate beyond top-k has the same running sum as the last one within it, and so is never kept.
  assign weigh = !command_ready_o && time_q < count_q;
  assign cut = in_pass(time_q, CutStart);
  assign draw = in_pass(time_q, DrawStart);

  assign offset = weigh ? address_t'({time_q, 1'b0}) : address_t'({index_q, 1'b1});
  assign a_address_o = candidates_q + (offset >> LaneBits << LaneBits);
  assign value = a_data_i[lane_q];

  soft_cap #(.Bits(WideBits), .Limit(Cap)) u_cap (.clk_i, .value_i(value), .value_o(logit));
  sampler_terms u_terms (
    .clk_i, .inverse_temperature_i(inverse_temperature_q), .best_i(time_q == TimeBits'(LogitCycles)), .logit_i(logit),
    .term_o(new_term)
  );
  valid_line #(.Cycles(TermCycles)) u_add (.clk_i, .rst_ni, .data_i(weigh), .data_o(add));

  assign store_index = IndexBits'(time_q - TimeBits'(TermCycles + 1));

  sram_macro #(.Bits(SumBits), .Words(Candidates)) u_sums (
    .clk_i, .read_enable_i(cut || draw), .read_address_i(index_q), .read_data_o(sum),
    .write_enable_i(store_q), .write_address_i(store_index), .write_data_i(total_q)
  );

  threefry u_random (
    .clk_i, .start_i(start), .seed_i(command_i.token.sampling.seed), .counter_i(32'(command_i.token.position)),
    .random_o(random)
  );
  multiplier #(.ABits(SumBits + 1), .BBits(18)) u_threshold (
    .clk_i, .a_i({1'b0, total_q}), .b_i({1'b0, top_p_q}), .product_o(threshold)
  );
  multiplier #(.ABits(SumBits + 1), .BBits(33)) u_draw (
    .clk_i, .a_i({1'b0, kept_q}), .b_i({1'b0, random}), .product_o(drawn)
  );

  always_ff @(posedge clk_i) begin
    index_q <= cut || draw ? index_q - 1'b1 : IndexBits'(Candidates - 1);
    lane_q <= LaneBits'(offset);
    store_q <= in_pass(time_q, TermCycles);
    cut_q <= cut;
    draw_q <= draw;

    if (start) total_q <= '0;
    else if (add) total_q <= total_q + SumBits'(new_term);
    if (cut_q && {3'b0, sum, 16'b0} >= threshold) kept_q <= sum;
    if (draw_q && {2'b0, sum, 32'b0} > drawn) sampled_o <= count_t'(value);
  end

  assert property (@(posedge clk_i) start |-> command_i.operation.opcode == OpSample)
    else $error("the sampler unit does not implement opcode %0d", command_i.operation.opcode);
  assert property (@(posedge clk_i) start |-> 32'(command_i.operation.inputs) - 1 < Candidates)
    else $error("the sampler was given no candidates, or too many");

endmodule
