// Finds the groups of experts with the highest merits, ties going to the first. After the last keys, every group scans
// its own, one a cycle. `done_o` comes two cycles after the scan, and `kept_o` two cycles after that, and stays.
module router_groups
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter  int unsigned Lanes   = 4,
  parameter  int unsigned Experts = 12,
  parameter  int unsigned Groups  = 4,
  parameter  int unsigned Kept    = 2,
  parameter  int unsigned BestTwo = 1,  // A merit is the sum of a group's two highest keys, and not the highest alone.
  localparam int unsigned BeatBits = index_bits(ceil_div(Experts, Lanes))
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                valid_i,
  input  logic                last_i,
  input  logic [BeatBits-1:0] beat_i,
  input  wide_t [Lanes-1:0]   keys_i,
  output logic                done_o,
  output logic [Groups-1:0]   kept_o
);

  localparam int unsigned Size = Experts / Groups;
  localparam int unsigned StepBits = $clog2(Size + 1);
  localparam wide_t Lowest = wide_t'(1) << (WideBits - 1);

  logic [StepBits-1:0] steps_left_q;
  wide_t [Experts-1:0] keys_q;
  wide_t [Groups-1:0] best_q, second_q, merits_q;  // Sigmoid keys are small enough that two fit a wide value.
  logic [Groups-1:0][Groups-1:0] beaten_by_q;

  function automatic logic above(wide_t a, wide_t b);
    return a > b;
  endfunction

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) steps_left_q <= '0;
    else if (last_i) steps_left_q <= StepBits'(Size);
    else if (steps_left_q != '0) steps_left_q <= steps_left_q - 1'b1;
  end

  always_ff @(posedge clk_i) begin
    // The keys shift down, past the first place of each group.
    if (steps_left_q != '0) keys_q <= keys_q >> WideBits;
    for (int i = 0; i < Experts; i++) if (valid_i && beat_i == BeatBits'(i / Lanes)) keys_q[i] <= keys_i[i%Lanes];

    for (int group = 0; group < Groups; group++) begin
      if (last_i) begin
        {best_q[group], second_q[group]} <= {Lowest, Lowest};
      end else if (steps_left_q != '0 && above(keys_q[group*Size], best_q[group])) begin
        {best_q[group], second_q[group]} <= {keys_q[group*Size], best_q[group]};
      end else if (steps_left_q != '0 && above(keys_q[group*Size], second_q[group])) begin
        second_q[group] <= keys_q[group*Size];
      end

      merits_q[group] <= best_q[group] + (BestTwo != 0 && Size > 1 ? second_q[group] : '0);
      for (int other = 0; other < Groups; other++) begin
        beaten_by_q[group][other] <= other < group ? !above(merits_q[group], merits_q[other]) :
            above(merits_q[other], merits_q[group]);
      end
      kept_o[group] <= $countones(beaten_by_q[group]) < Kept;
    end
  end

  valid_line #(.Cycles(2)) u_done (.clk_i, .rst_ni, .data_i(steps_left_q == StepBits'(1)), .data_o(done_o));

endmodule
