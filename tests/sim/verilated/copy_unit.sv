// A unit that copies one row in two cycles. The token's id picks a fault.
module copy_unit import isa_pkg::*, hardwire_pkg::*; (
  input logic clk_i, rst_ni, command_valid_i, input command_t command_i, output logic command_ready_o, done_o,
  output tag_t done_tag_o, output address_t a_address_o, write_address_o, input wide_t [31:0] a_data_i,
  output logic [31:0] write_mask_o, output wide_t [31:0] write_data_o
);
  command_t held;
  logic [3:0] age;
  wire [23:0] fault = held.token.id;
  always_ff @(posedge clk_i) if (command_valid_i && command_ready_o) held <= command_i;
  always_ff @(posedge clk_i or negedge rst_ni) age <= !rst_ni ? '0 : {age[2:0], command_valid_i && command_ready_o};
  assign command_ready_o = !age[0] && !(fault == 1 && age[1]);
  assign done_o = fault == 2 ? age[2] : fault != 3 && age[1];
  assign done_tag_o = held.tag + tag_t'(fault == 4);
  assign a_address_o = held.operands[0];
  assign write_address_o = held.result;
  assign write_mask_o = age[1] ? (1 << held.operation.outputs + 24'(fault == 5) - 24'(fault == 6)) - 1 : '0;
  assign write_data_o = a_data_i;
endmodule
