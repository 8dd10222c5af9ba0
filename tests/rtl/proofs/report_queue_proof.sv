// A FIFO loses, invents and reorders nothing. The solver picks a report to watch, which must come out unchanged
// after exactly the reports that were ahead of it.
module report_queue_proof
  import chip_pkg::*;
#(
  parameter int unsigned Entries = 2
) (
  input logic    clk_i,
  input logic    rst_ni,
  input logic    enable_i,
  input logic    push_i,
  input report_t report_i,
  input logic    ready_i,
  input logic    watch_i
);

  typedef logic [$clog2(Entries+1)-1:0] level_t;

  logic valid_o, pop;
  report_t report_o, watched_q;
  level_t level_q, place_q;  // The watched report's place counts from 1, and is 0 if none is watched.

  power_on u_power_on (.*);
  report_queue #(.Entries(Entries)) u_dut (.*);

  assign pop = level_q != 0 && ready_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {level_q, place_q} <= '0;
    end else if (!enable_i) begin
      {level_q, place_q} <= '0;
    end else begin
      level_q <= level_q + level_t'(push_i) - level_t'(pop);
      if (place_q != 0) place_q <= place_q - level_t'(pop);
      else if (push_i && watch_i) place_q <= level_q + 1'b1 - level_t'(pop);
    end
  end

  always_ff @(posedge clk_i) if (place_q == 0) watched_q <= report_i;

  // dispatcher_proof shows that the dispatcher keeps to this.
  has_room: assume property (@(posedge clk_i) push_i |-> level_q != level_t'(Entries));

  valid_unless_empty: assert property (@(posedge clk_i) valid_o == (level_q != 0));
  in_order: assert property (@(posedge clk_i) place_q == 1 |-> report_o == watched_q);

  lemma_level: assert property (@(posedge clk_i)
    u_dut.tail_q - u_dut.head_q == ($clog2(Entries) + 1)'(level_q) && place_q <= level_q && 32'(level_q) <= Entries);
  lemma_stored: assert property (@(posedge clk_i)
    place_q != 0 |-> u_dut.reports_q[$clog2(Entries)'(32'(u_dut.head_q) + 32'(place_q) - 1)] == watched_q);

  watched_fills_it: cover property (@(posedge clk_i) place_q == level_t'(Entries));

endmodule
