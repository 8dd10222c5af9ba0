// Steps through a command, from the cycle after its start: the beats of key, value and query, the rows to score, a
// pause for the maxima, the rows to weigh, a pause for the last row's sums, and the beats of the result.
module attention_sequencer
  import attention_pkg::*;
  import hardwire_pkg::*;
#(
  parameter  int unsigned QueryBeats   = 3,
  parameter  int unsigned KvBeats      = 2,
  parameter  int unsigned MaximaCycles = 8,
  parameter  int unsigned SumsCycles   = 3,
  localparam int unsigned BeatBits     = index_bits(QueryBeats)
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                start_i,
  input  logic                last_row_i,
  output bank_step_t               step_o,
  output logic                drain_o,
  output logic [BeatBits-1:0] beat_o
);

  logic kv_ends, query_ends, maxima_ready, sums_ready;

  assign kv_ends = beat_o == BeatBits'(KvBeats - 1);
  assign query_ends = beat_o == BeatBits'(QueryBeats - 1);

  valid_line #(.Cycles(MaximaCycles)) u_maxima (
    .clk_i, .rst_ni, .data_i(step_o.score && last_row_i), .data_o(maxima_ready)
  );
  valid_line #(.Cycles(SumsCycles)) u_sums (
    .clk_i, .rst_ni, .data_i(step_o.weigh && last_row_i), .data_o(sums_ready)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      step_o <= '0;
      drain_o <= 1'b0;
      beat_o <= '0;
    end else begin
      step_o.key <= step_o.key ? !kv_ends : start_i;
      step_o.value <= kv_ends ? step_o.key : step_o.value;
      step_o.query <= step_o.query ? !query_ends : step_o.value && kv_ends;
      step_o.score <= step_o.score ? !last_row_i : step_o.query && query_ends;
      step_o.weigh <= step_o.weigh ? !last_row_i : maxima_ready;
      drain_o <= drain_o ? !query_ends : sums_ready;

      if (step_o.key || step_o.value) beat_o <= kv_ends ? '0 : beat_o + 1'b1;
      else if (step_o.query || drain_o) beat_o <= query_ends ? '0 : beat_o + 1'b1;
    end
  end

  assert property (@(posedge clk_i) $onehot0({step_o, drain_o}))
    else $error("attention takes two steps at once");

endmodule
