// The round robin of docs/host.md, judged by the beats that leave. The host may begin, cancel and disable at any time,
// and the core may hold a token for any time. The assertions inside the dispatcher are proved too, among them that the
// slots' credits keep the report queue from overflowing.
module dispatcher_proof
  import isa_pkg::*;
  import chip_pkg::*;
#(
  parameter int unsigned Slots      = 2,
  parameter int unsigned WaveTokens = 2,
  parameter int unsigned Stages     = 1
) (
  input logic     clk_i,
  input logic     rst_ni,
  input logic     enable_i,
  input slot_t    slot_i,
  input logic     prompt_write_i,
  input logic     begin_i,
  input logic     add_page_i,
  input logic     cancel_i,
  input payload_t payload_i,
  input job_t     job_i,
  input logic     core_idle_i,
  input logic     beat_valid_i,
  input beat_t    beat_i,
  input logic     report_ready_i
);

  localparam int unsigned Pages = 2, PageTokens = 2;
  localparam int unsigned QueueBits = $clog2(2 * Slots);

  typedef logic [Slots-1:0] slots_t;  // A set.

  logic busy_o, takes_page_o, beat_valid_o, report_valid_o;
  count_t pages_o;
  slots_t taken_o;
  beat_t beat_o;
  report_t report_o;

  card_enable u_enable (.*);
  dispatcher #(
    .Slots(Slots), .Pages(Pages), .PageTokens(PageTokens), .WaveTokens(WaveTokens), .Stages(Stages)
  ) u_dut (.*);

  // The first member of a set after the slot `previous`, going round.
  function automatic slots_t next_after(slots_t previous, slots_t members);
    next_after = '0;
    for (int step = 0; step < Slots; step++) begin
      previous = previous << 1 | previous >> (Slots - 1);
      if (next_after == '0) next_after = previous & members;
    end
  endfunction

  // The arbiter's inputs. request_slot_proof and wave_share_proof say when a slot is ready and a share is complete.
  slots_t requests, prompts_q, pending, pending_q, previous_q, giver;
  logic start, started_q, open_q, share_q, mid_prompt_q;
  tag_t beats_q;

  assign requests = u_dut.ready & ~u_dut.returning_q;
  assign start = !open_q && core_idle_i && requests != '0;
  assign giver = beat_valid_o ? slots_t'(1) << beat_o.token.slot : '0;

  always_comb begin
    pending = beat_o.token.samples ? pending_q & ~giver : pending_q;
    if (share_q && (giver & ~prompts_q) != '0) pending &= prompts_q;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {started_q, open_q} <= '0;
      previous_q <= slots_t'(1) << (Slots - 1);
    end else begin
      started_q <= start;
      open_q <= start || (open_q && !(beat_valid_o && beat_o.last));
      if (beat_valid_o) previous_q <= giver;
    end
  end

  always_ff @(posedge clk_i) begin
    share_q <= u_dut.has_share;
    pending_q <= start ? requests : pending;
    beats_q <= beat_valid_o ? beats_q + 1'b1 : '0;
    mid_prompt_q <= beat_valid_o && !beat_o.token.samples;
    if (start) prompts_q <= u_dut.in_prompt;
  end

  slot_exists: assume property (@(posedge clk_i) 32'(slot_i) < Slots && 32'(beat_i.token.slot) < Slots);
  job_is_valid: assume property (@(posedge clk_i) job_pkg::is_valid(job_i, Pages, PageTokens));
  begins_when_free: assume property (@(posedge clk_i) begin_i |-> !1'(taken_o >> slot_i));
  page_has_room: assume property (@(posedge clk_i) add_page_i |-> takes_page_o);

  work_conserving: assert property (@(posedge clk_i) beat_valid_o == (open_q && !started_q));
  round_robin: assert property (@(posedge clk_i)
    beat_valid_o |-> giver != '0 && giver == (mid_prompt_q ? previous_q : next_after(previous_q, pending_q)));
  fills_the_wave: assert property (@(posedge clk_i)
    beat_valid_o |-> beat_o.tag == beats_q && beat_o.last == (32'(beats_q) == WaveTokens - 1 || pending == '0));

  logic [QueueBits:0] level;
  logic [2**QueueBits-1:0] occupied;
  slot_t [2**QueueBits-1:0] owners;

  assign level = u_dut.u_reports.tail_q - u_dut.u_reports.head_q;

  for (genvar i = 0; i < 2 ** QueueBits; i++) begin : g_entry
    assign occupied[i] = {1'b0, QueueBits'(i) - QueueBits'(u_dut.u_reports.head_q)} < level;
    assign owners[i] = u_dut.u_reports.reports_q[i].slot;

    lemma_queued: assert property (@(posedge clk_i)
      32'(level) <= 2 * Slots && (!occupied[i] || 32'(owners[i]) < Slots));
  end

  for (genvar slot = 0; slot < Slots; slot++) begin : g_slot
    logic [$clog2(Stages*WaveTokens+1)-1:0] out_q;  // The slot's tokens in the core.
    logic [$clog2(Slots+2)-1:0] waited_q;  // The waves that have started since the slot asked.
    logic [QueueBits:0] queued;  // The slot's reports in the queue, each of which has cost it a credit.
    logic [1:0] spent;
    logic sampling_q, back, excused, chosen, has_token, sampler_in_core, sampler_out;

    assign spent = u_dut.g_slot[slot].u_slot.reports_q;
    assign has_token = u_dut.active[slot] && u_dut.g_slot[slot].u_slot.has_token_q;
    assign chosen = u_dut.chosen_q[slot];
    assign sampler_in_core = sampling_q && out_q != 0;
    assign sampler_out = sampler_in_core || (giver[slot] && beat_o.token.samples);
    assign back = beat_valid_i && beat_i.token.slot == slot_t'(slot);
    // Another slot's prompt can carry the round robin past a decode token that the share left out.
    assign excused = Stages > 1 && !prompts_q[slot] && (giver & prompts_q) != '0;

    always_comb begin
      queued = '0;
      for (int i = 0; i < 2 ** QueueBits; i++) queued += (QueueBits + 1)'(occupied[i] && owners[i] == slot_t'(slot));
    end

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        {out_q, sampling_q, waited_q} <= '0;
      end else begin
        out_q <= out_q + $bits(out_q)'(giver[slot]) - $bits(out_q)'(back);
        if (giver[slot]) sampling_q <= beat_o.token.samples;
        if (giver[slot] || excused) waited_q <= '0;
        else if (start) waited_q <= requests[slot] ? waited_q + 1'b1 : '0;
      end
    end

    core_has_room: assume property (@(posedge clk_i) start |-> 32'(out_q) <= (Stages - 1) * WaveTokens);
    returns_in_order: assume property (@(posedge clk_i)
      back |-> out_q != 0 && beat_i.token.samples == (sampling_q && out_q == 1));

    bounded_wait: assert property (@(posedge clk_i) 32'(waited_q) <= Slots);
    taken_until_drained: assert property (@(posedge clk_i)
      (started_q && pending_q[slot]) || giver[slot] || out_q != 0 |-> taken_o[slot]);
    conserves_credits: assert property (@(posedge clk_i) rst_ni |-> queued == (QueueBits + 1)'(spent) && spent <= 2);

    lemma_in_flight: assert property (@(posedge clk_i)
      32'(u_dut.g_slot[slot].u_slot.in_flight_q) == 32'(out_q) + 32'(giver[slot])
      && 32'(out_q) <= (Stages - 1) * WaveTokens + (open_q ? 32'(beats_q) : WaveTokens));
    lemma_one_sampler: assert property (@(posedge clk_i)
      sampler_out |-> !chosen && !has_token && !(sampler_in_core && giver[slot]));
    lemma_reserved: assert property (@(posedge clk_i) u_dut.running[slot] && (chosen || sampler_out) |-> spent < 2);

    waits_for_a_wave: cover property (@(posedge clk_i) 32'(waited_q) == hardwire_pkg::smaller(Slots, 2));
  end

  lemma_forming: assert property (@(posedge clk_i)
    u_dut.chosen_q == (open_q && !(beat_valid_o && beat_o.last) ? pending : '0));
  lemma_giver: assert property (@(posedge clk_i)
    32'(u_dut.giver_q) < Slots && (!u_dut.forming || u_dut.chosen_q[u_dut.giver_q]));
  lemma_beats: assert property (@(posedge clk_i) open_q |-> 32'(beats_q) < WaveTokens);

  full_wave: cover property (@(posedge clk_i) beat_valid_o && 32'(beats_q) == WaveTokens - 1);

endmodule
