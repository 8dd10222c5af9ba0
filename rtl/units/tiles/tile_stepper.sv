// Walks a matrix in three nested loops: passes over its output groups, steps over its input blocks, and then planes.
//
// The first cycle follows `start_i`, which may come when `ready_o`. The other inputs hold from then to the last cycle.
// A pass lasts at least `drain_cycles_i`, idling after its steps, so that the pass before it has left the tiles.
module tile_stepper
  import tile_pkg::*;
#(
  parameter int unsigned Rows = 3,
  parameter int unsigned Columns = 2,
  parameter int unsigned CodeBits = 3,
  parameter int unsigned BlockBits = 9,
  parameter int unsigned GroupBits = 11,
  parameter int unsigned DrainBits = 4
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 start_i,
  output logic                 ready_o,
  input  logic [BlockBits-1:0] blocks_i,
  input  logic [GroupBits-1:0] groups_i,
  input  logic [3:0]           weight_bits_i,
  input  logic [DrainBits-1:0] drain_cycles_i,

  output logic [BlockBits-1:0] block_o,  // The block for the first row of tiles.
  output logic [GroupBits-1:0] group_o,  // The output group for the first column.
  output logic [1:0]           plane_o,
  output logic                 first_o,
  output logic                 last_o,
  output logic                 last_pass_o,
  output logic [Rows-1:0]      active_rows_o,
  output logic [Columns-1:0]   active_columns_o,
  output logic [CodeBits:0]    reads_o
);

  logic busy_q, stepping_q;
  logic [DrainBits-1:0] cycles_q;  // This pass's cycles so far, up to drain_cycles_i.

  logic [BlockBits-1:0] blocks_left;
  logic [GroupBits-1:0] groups_left;
  logic [3:0] bits_left;
  logic last_plane, last_step, drained;

  assign blocks_left = blocks_i - block_o;
  assign groups_left = groups_i - group_o;
  assign bits_left = weight_bits_i - 4'(plane_o * CodeBits);

  assign last_plane = bits_left <= 4'(CodeBits);
  assign last_step = last_plane && 32'(block_o) + Rows >= 32'(blocks_i);
  assign drained = cycles_q == drain_cycles_i;
  assign last_o = busy_q && drained && (last_step || !stepping_q);
  assign last_pass_o = 32'(group_o) + Columns >= 32'(groups_i);
  assign ready_o = !busy_q || (last_o && last_pass_o);

  always_comb begin
    for (int row = 0; row < Rows; row++) active_rows_o[row] = busy_q && stepping_q && blocks_left > BlockBits'(row);
    for (int column = 0; column < Columns; column++) active_columns_o[column] = groups_left > GroupBits'(column);
    reads_o[0] = plane_o == 0;
    for (int b = 0; b < CodeBits; b++) reads_o[b+1] = bits_left > 4'(b);
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) busy_q <= 1'b0;
    else if (ready_o) busy_q <= start_i;
  end

  always_ff @(posedge clk_i) begin
    first_o <= ready_o || last_o;
    if (ready_o || last_o) begin
      group_o <= ready_o ? '0 : group_o + GroupBits'(Columns);
      block_o <= '0;
      plane_o <= '0;
      cycles_q <= 1;
      stepping_q <= 1'b1;
    end else begin
      if (!drained) cycles_q <= cycles_q + 1'b1;
      if (last_step) stepping_q <= 1'b0;
      else if (last_plane) {block_o, plane_o} <= {block_o + BlockBits'(Rows), 2'd0};
      else plane_o <= plane_o + 1'b1;
    end
  end

  assert property (@(posedge clk_i) start_i |-> ready_o);

endmodule
