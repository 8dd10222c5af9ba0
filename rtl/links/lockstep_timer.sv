// Keeps a die in step with its partner, though a retry may bring one of them a collective's data later.
//
// Each die goes on as soon as its own data has arrived, and says so. The partner's word takes Cycles to come, so if it
// comes later than Cycles after this die's own, the partner is behind by the difference. This die then waits for as
// long before it next sends or ends its wave, and in any case until it has heard.
module lockstep_timer #(
  parameter int unsigned Cycles = 8  // At least 2.
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic arrived_i,
  input  logic far_arrived_i,
  input  logic wants_i,
  output logic go_o
);

  logic [$clog2(Cycles)-1:0] wait_q;
  logic [31:0] lead_q;
  logic listening_q, heard_q, heard, due, late, holding;

  assign heard = heard_q || far_arrived_i;
  assign due = wait_q == '0;
  assign late = listening_q && due && !heard;
  assign holding = late || lead_q != '0;
  assign go_o = due && !holding;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {wait_q, lead_q, listening_q, heard_q} <= '0;
    end else begin
      wait_q <= arrived_i ? $bits(wait_q)'(Cycles - 1) : wait_q - $bits(wait_q)'(!due);
      lead_q <= lead_q + 32'(late) - 32'(wants_i && holding);
      listening_q <= arrived_i || (listening_q && !(due && heard));
      heard_q <= heard && !(listening_q && due);
    end
  end

endmodule
