// Has two bits that follow flip_i, one that follows rise_i, and constants.
module toggler (input logic clk_i, flip_i, rise_i);
  logic [1:0][35:0] rows[2];
  assign rows = '{{flip_i, 70'b0, rise_i}, {68'b1, flip_i, 3'b0}};
endmodule
