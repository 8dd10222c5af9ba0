// Turns the requests in the slots into waves, and the waves that come back into reports.
//
// In the first cycle in which the first stage is idle and a slot is ready, the dispatcher latches the ready slots.
// From the next cycle it takes one token a cycle from those slots, round-robin, and each token leaves a cycle after it
// is taken. A slot is ready again one cycle after the last beat of the wave that brings its token back.
//
// Once a wave has its share of the decode tokens, it takes only prompt tokens.
module dispatcher
  import isa_pkg::*;
  import hardwire_pkg::*;
  import chip_pkg::*;
  import hardwire_registers_pkg::*;
#(
  parameter int unsigned Slots      = 2,
  parameter int unsigned Pages      = 2,
  parameter int unsigned PageTokens = 16,
  parameter int unsigned Vocabulary = 2,
  parameter int unsigned WaveTokens = 2,
  parameter int unsigned Stages     = 1,
  parameter int unsigned LinkWaves  = 0   // The most waves that are on their way back, and in no stage.
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  logic             enable_i,
  output logic             busy_o,

  // The ports of this group all refer to the slot slot_i.
  input  slot_t            slot_i,
  input  logic             prompt_write_i,
  input  logic             begin_i,
  input  logic             add_page_i,
  input  logic             cancel_i,
  input  payload_t         payload_i,
  input  job_t             job_i,
  output logic             takes_page_o,  // The slot has a request, and its page table is not full.
  output count_t           pages_o,

  output logic [Slots-1:0] taken_o,

  input  logic             core_idle_i,
  output logic             beat_valid_o,
  output beat_t            beat_o,
  input  logic             beat_valid_i,
  input  beat_t            beat_i,

  output logic             report_valid_o,
  input  logic             report_ready_i,
  output report_t          report_o
);

  localparam int unsigned SlotBits = index_bits(Slots);

  logic [Slots-1:0] active, running, ready, in_prompt, in_flight, sampled, may_end;
  token_t tokens[Slots];
  count_t pages[Slots];
  logic [1:0] outcomes[Slots];

  // Forming a wave.
  logic [Slots-1:0] chosen_q;  // The slots that may still add tokens to the wave.
  logic [Slots-1:0] returning_q;  // Slots whose token is back, ahead of the rest of its wave.
  logic [Slots-1:0] still_wanted, candidates, later;
  logic [SlotBits-1:0] giver_q, next_giver;
  logic forming, starting, last, decoding, has_share, from_prompt_q;
  tag_t tag_q;
  token_t token;
  beat_t beat_q;
  count_t prompt_id;

  assign forming = |chosen_q;
  assign token = tokens[giver_q];
  assign decoding = forming && !in_prompt[giver_q];
  assign still_wanted = decoding && has_share ? in_prompt : '1;
  assign candidates = forming ? chosen_q & ~(Slots'(1) << giver_q) & still_wanted : ready & ~returning_q;
  assign starting = !forming && !beat_valid_o && core_idle_i && |candidates;
  assign last = tag_q == tag_t'(WaveTokens - 1) || (token.samples && candidates == '0);
  always_comb for (int slot = 0; slot < Slots; slot++) later[slot] = candidates[slot] && slot > int'(giver_q);

  wave_share #(.Slots(Slots), .Stages(Stages)) u_share (
    .clk_i, .rst_ni, .start_i(starting), .running_i(running | returning_q), .decode_i(decoding), .last_o(has_share)
  );

  first_one #(.Bits(Slots)) u_next_giver (.bits_i(|later ? later : candidates), .index_o(next_giver));

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      chosen_q <= '0;
      returning_q <= '0;
      giver_q <= SlotBits'(Slots - 1);
      beat_valid_o <= 1'b0;
    end else begin
      if (forming && last) begin
        chosen_q <= '0;
      end else if (starting || (forming && token.samples)) begin
        chosen_q <= candidates;
        giver_q <= next_giver;
      end
      returning_q <= beat_valid_i && !beat_i.last ? returning_q | sampled : '0;
      beat_valid_o <= forming;
    end
  end

  always_ff @(posedge clk_i) begin
    tag_q <= forming ? tag_q + 1'b1 : '0;
    beat_q <= '{last: last, tag: tag_q, token: token};
    from_prompt_q <= in_prompt[giver_q];
  end

  slot_table #(.Slots(Slots), .Entries(Pages * PageTokens), .Values(Vocabulary)) u_prompts (
    .clk_i, .write_i(prompt_write_i), .payload_i, .slot_i(token.slot), .index_i(token.position), .value_o(prompt_id)
  );

  always_comb begin
    beat_o = beat_q;
    if (from_prompt_q) beat_o.token.id = prompt_id;
  end

  // Reporting. A token that comes back goes first, and a cancelled request waits for a free cycle.
  logic [SlotBits-1:0] ender;
  logic ending, unused_beat_bits;
  report_t report;

  first_one #(.Bits(Slots)) u_ender (.bits_i(may_end), .index_o(ender));

  assign ending = |may_end && !beat_valid_i && !forming;
  assign report.outcome = ending ? 2'(OutcomeCancelled) : outcomes[SlotBits'(beat_i.token.slot)];
  assign report.slot = ending ? slot_t'(ender) : beat_i.token.slot;
  assign report.id = ending ? '0 : beat_i.token.id;
  assign unused_beat_bits = ^{beat_i.tag, beat_i.token.position, beat_i.token.sampling};

  report_queue #(.Entries(2 * Slots)) u_reports (
    .clk_i, .rst_ni, .enable_i, .push_i(ending || |sampled), .report_i(report),
    .valid_o(report_valid_o), .ready_i(report_ready_i), .report_o
  );

  for (genvar slot = 0; slot < Slots; slot++) begin : g_slot
    logic addressed;
    assign addressed = slot_i == slot_t'(slot);

    request_slot #(
      .Slot(slot), .Pages(Pages), .PageTokens(PageTokens), .Vocabulary(Vocabulary),
      .CoreTokens((Stages + LinkWaves) * WaveTokens)
    ) u_slot (
      .clk_i, .rst_ni, .enable_i,
      .begin_i(begin_i && addressed), .job_i, .cancel_i(cancel_i && addressed), .active_o(active[slot]),
      .running_o(running[slot]),
      .add_page_i(add_page_i && addressed), .pages_o(pages[slot]),
      .ready_o(ready[slot]), .token_o(tokens[slot]), .in_prompt_o(in_prompt[slot]),
      .give_i(forming && giver_q == SlotBits'(slot)),
      .in_flight_o(in_flight[slot]), .back_i(beat_valid_i && beat_i.token.slot == slot_t'(slot)),
      .back_samples_i(beat_i.token.samples), .back_id_i(beat_i.token.id),
      .sampled_o(sampled[slot]), .outcome_o(outcomes[slot]),
      .may_end_o(may_end[slot]), .end_i(ending && ender == SlotBits'(slot)),
      .report_sent_i(report_valid_o && report_ready_i && report_o.slot == slot_t'(slot))
    );
  end

  assign pages_o = pages[SlotBits'(slot_i)];
  assign takes_page_o = active[SlotBits'(slot_i)] && pages_o != count_t'(Pages);
  assign taken_o = active | in_flight | chosen_q;
  assign busy_o = |in_flight || forming;

  assert property (@(posedge clk_i) begin_i |-> !taken_o[SlotBits'(slot_i)])
    else $error("a request began in a slot that was taken");

endmodule
