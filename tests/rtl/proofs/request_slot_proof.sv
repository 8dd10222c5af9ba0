// A request's counters, against a ledger of its events. Its tokens in flight, its two credits for reports, its pages
// and its lengths must neither overflow nor leak, through any cancel, disable or reuse of the slot.
module request_slot_proof
  import isa_pkg::*;
  import chip_pkg::*;
  import hardwire_registers_pkg::*;
#(
  parameter int unsigned Pages      = 2,
  parameter int unsigned PageTokens = 2,
  parameter int unsigned CoreTokens = 2
) (
  input logic   clk_i,
  input logic   rst_ni,
  input logic   enable_i,
  input logic   begin_i,
  input job_t   job_i,
  input logic   cancel_i,
  input logic   add_page_i,
  input logic   choose_i,
  input logic   give_i,
  input logic   back_i,
  input count_t back_id_i,
  input logic   end_i,
  input logic   report_sent_i
);

  typedef logic [$clog2(Pages*PageTokens+1):0] length_t;

  logic active_o, running_o, ready_o, in_prompt_o, in_flight_o, sampled_o, may_end_o, back_samples_i;
  logic [1:0] outcome_o;
  count_t pages_o;
  token_t token_o;

  card_enable u_enable (.*);
  request_slot #(.Pages(Pages), .PageTokens(PageTokens), .CoreTokens(CoreTokens)) u_dut (.*);

  logic open_q, cancelled_q, sampling_q;  // The last says that a token that samples is in the core.
  logic chosen_q;  // A wave has chosen the slot. It takes the tokens even if the request is then cancelled or dropped.
  logic [$clog2(CoreTokens+1):0] out_q;
  logic [1:0] unsent_q;
  length_t position_q, prompt_q, replies_left_q, pages_q;
  logic running, has_page, replies;

  assign running = open_q && !cancelled_q;
  assign has_page = position_q < length_t'(pages_q * PageTokens);
  assign back_samples_i = sampling_q && out_q == 1;  // Tokens come back in order.
  assign replies = running && back_i && back_samples_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {open_q, sampling_q, chosen_q, out_q, unsent_q} <= '0;
    end else begin
      open_q <= enable_i && (begin_i || open_q) && !end_i && !(replies && outcome_o != 2'(OutcomeToken));
      sampling_q <= give_i ? token_o.samples : sampling_q && !(back_i && back_samples_i);
      chosen_q <= choose_i && (chosen_q ? !(give_i && token_o.samples) : ready_o);
      out_q <= out_q + $bits(out_q)'(give_i) - $bits(out_q)'(back_i);
      unsent_q <= enable_i ? unsent_q + 2'(replies || end_i) - 2'(report_sent_i) : '0;
    end
  end

  always_ff @(posedge clk_i) begin
    cancelled_q <= !begin_i && (cancelled_q || cancel_i);
    position_q <= begin_i ? length_t'(job_i.start_position) : position_q + length_t'(give_i);
    replies_left_q <= begin_i ? length_t'(job_i.max_tokens) : replies_left_q - length_t'(replies);
    pages_q <= begin_i ? length_t'(job_i.pages) : pages_q + length_t'(add_page_i);
    if (begin_i) prompt_q <= length_t'(job_i.prompt_tokens);
  end

  job_is_valid: assume property (@(posedge clk_i) job_pkg::is_valid(job_i, Pages, PageTokens));
  begins_when_free: assume property (@(posedge clk_i) begin_i |-> !open_q && out_q == 0 && !chosen_q);
  page_has_room: assume property (@(posedge clk_i) add_page_i |-> open_q && pages_q != length_t'(Pages));
  gives_when_chosen: assume property (@(posedge clk_i) give_i |-> chosen_q);
  core_has_room: assume property (@(posedge clk_i) give_i |-> 32'(out_q) < CoreTokens);
  returns_what_left: assume property (@(posedge clk_i) back_i |-> out_q != 0);
  ends_when_allowed: assume property (@(posedge clk_i) end_i |-> may_end_o && !chosen_q);
  sends_what_waits: assume property (@(posedge clk_i) report_sent_i |-> unsent_q != 0);

  counts_tokens_in_flight: assert property (@(posedge clk_i) in_flight_o == (out_q != 0));
  two_reports_at_most: assert property (@(posedge clk_i) unsent_q <= 2);
  ready_with_credit_and_page: assert property (@(posedge clk_i)
    ready_o == (running && !sampling_q && has_page && unsent_q < 2));
  ends_when_drained: assert property (@(posedge clk_i)
    may_end_o == (open_q && cancelled_q && out_q == 0 && unsent_q < 2));
  positions_in_order: assert property (@(posedge clk_i) running && give_i |-> has_page
    && token_o.position == count_t'(position_q) && token_o.samples == (position_q + 1'b1 >= prompt_q));
  stops_at_the_limit: assert property (@(posedge clk_i)
    replies && outcome_o != 2'(OutcomeStopId) |-> (outcome_o == 2'(OutcomeLimit)) == (replies_left_q == 1));

  out_of_credits: cover property (@(posedge clk_i) running && unsent_q == 2);
  fills_the_core: cover property (@(posedge clk_i) 32'(out_q) == CoreTokens);

endmodule
