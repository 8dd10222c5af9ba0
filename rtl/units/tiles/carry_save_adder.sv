// The sum of Terms unsigned values in each lane, with only one carry chain. Combinational.
module carry_save_adder #(
  parameter  int unsigned Lanes   = 1,
  parameter  int unsigned Terms   = 4,  // At least 3.
  parameter  int unsigned Bits    = 15,
  localparam int unsigned SumBits = Bits + $clog2(Terms)
) (
  input  logic [Lanes-1:0][Terms-1:0][Bits-1:0] terms_i,
  output logic [Lanes-1:0][SumBits-1:0]         sum_o
);

  localparam int unsigned Steps = Terms - 2;

  // Each step takes the three oldest values of a queue and adds two to its end, which makes a balanced tree.
  function automatic logic [SumBits-1:0] add(logic [Terms-1:0][Bits-1:0] terms);
    logic [SumBits-1:0] queue[Terms+2*Steps];
    for (int i = 0; i < Terms; i++) queue[i] = SumBits'(terms[i]);
    for (int step = 0; step < Steps; step++) begin
      logic [SumBits-1:0] a = queue[3*step], b = queue[3*step+1], c = queue[3*step+2];
      queue[Terms+2*step] = ((a & b) | ((a ^ b) & c)) << 1;
      queue[Terms+2*step+1] = a ^ b ^ c;
    end
    return queue[3*Steps] + queue[3*Steps+1];
  endfunction

  always_comb for (int i = 0; i < Lanes; i++) sum_o[i] = add(terms_i[i]);

endmodule
