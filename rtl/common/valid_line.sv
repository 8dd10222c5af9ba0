// A delay_line that reset clears, for bits that say whether the data beside them is valid.
module valid_line #(
  parameter int unsigned Bits   = 1,
  parameter int unsigned Cycles = 1
) (
  // verilator lint_off UNUSEDSIGNAL
  input  logic            clk_i,  // A wire needs neither clock nor reset.
  input  logic            rst_ni,
  // verilator lint_on UNUSEDSIGNAL
  input  logic [Bits-1:0] data_i,
  output logic [Bits-1:0] data_o
);

  if (Cycles == 0) begin : gen_wire
    assign data_o = data_i;
  end else begin : gen_registers
    logic [Cycles-1:0][Bits-1:0] data_q;

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) data_q <= '0;
      else data_q <= (Cycles * Bits)'({data_q, data_i});
    end

    assign data_o = data_q[Cycles-1];
  end

endmodule
