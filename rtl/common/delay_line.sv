// A shift register with no reset: the input shows `Cycles` cycles later, and 0 is a wire. Valid bits need valid_line.
module delay_line #(
  parameter int unsigned Bits   = 1,
  parameter int unsigned Cycles = 1
) (
  // verilator lint_off UNUSEDSIGNAL
  input  logic            clk_i,  // A wire needs no clock.
  // verilator lint_on UNUSEDSIGNAL
  input  logic [Bits-1:0] data_i,
  output logic [Bits-1:0] data_o
);

  if (Cycles == 0) begin : gen_wire
    assign data_o = data_i;
  end else begin : gen_registers
    logic [Cycles-1:0][Bits-1:0] data_q;

    always_ff @(posedge clk_i) data_q <= (Cycles * Bits)'({data_q, data_i});

    assign data_o = data_q[Cycles-1];
  end

endmodule
