// The first word of Threefry-2x32-20. Takes one round or key injection a cycle, so the word shows 26 cycles after the
// start, and stays until the next.
module threefry (
  input  logic        clk_i,
  input  logic        start_i,
  input  logic [63:0] seed_i,
  input  logic [31:0] counter_i,
  output logic [31:0] random_o
);

  localparam logic [31:0] Parity = 32'h1bd11bda;
  localparam logic [7:0][4:0] Rotations = {5'd24, 5'd16, 5'd29, 5'd17, 5'd6, 5'd26, 5'd15, 5'd13};
  localparam logic [2:0] Injections = 3'd5;

  logic [2:0][31:0] key_q;  // Turns at each injection, so that the next one adds words 1 and 2.
  logic [31:0] x_q, y_q, sum, rotated;
  logic [2:0] injections_q, rounds_q;  // Steps done so far, and rounds since the last injection.

  assign sum = x_q + y_q;
  assign rotated = 32'({y_q, y_q} << Rotations[{injections_q[0], rounds_q[1:0]}] >> 32);
  assign random_o = x_q;

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      key_q <= {seed_i[63:32] ^ seed_i[31:0] ^ Parity, seed_i};
      x_q <= counter_i + seed_i[31:0];
      y_q <= seed_i[63:32];
      injections_q <= '0;
      rounds_q <= '0;
    end else if (rounds_q[2]) begin
      key_q <= {key_q[0], key_q[2:1]};
      x_q <= x_q + key_q[1];
      y_q <= y_q + key_q[2] + 32'(injections_q) + 32'd1;
      injections_q <= injections_q + 1'b1;
      rounds_q <= '0;
    end else if (injections_q != Injections) begin
      x_q <= sum;
      y_q <= rotated ^ sum;
      rounds_q <= rounds_q + 1'b1;
    end
  end

endmodule
