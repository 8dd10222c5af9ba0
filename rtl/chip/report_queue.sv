// A FIFO of reports on their way to the completion ring. A report shows one cycle after it is pushed.
module report_queue
  import chip_pkg::*;
#(
  parameter int unsigned Entries = 2  // Each slot reserves its entries, so the queue never overflows.
) (
  input  logic    clk_i,
  input  logic    rst_ni,
  input  logic    enable_i,  // While low, the queue is emptied.
  input  logic    push_i,
  input  report_t report_i,
  output logic    valid_o,
  input  logic    ready_i,
  output report_t report_o
);

  localparam int unsigned IndexBits = $clog2(Entries);

  report_t reports_q[2**IndexBits];
  logic [IndexBits:0] head_q, tail_q;

  assign valid_o = head_q != tail_q;
  assign report_o = reports_q[head_q[IndexBits-1:0]];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {head_q, tail_q} <= '0;
    end else if (!enable_i) begin
      {head_q, tail_q} <= '0;
    end else begin
      if (push_i) tail_q <= tail_q + 1'b1;
      if (valid_o && ready_i) head_q <= head_q + 1'b1;
    end
  end

  always_ff @(posedge clk_i) if (push_i) reports_q[tail_q[IndexBits-1:0]] <= report_i;

  assert property (@(posedge clk_i) push_i |-> tail_q - head_q != (IndexBits + 1)'(Entries))
    else $error("the report queue overflows");

endmodule
