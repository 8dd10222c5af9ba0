// Issues one unit's instructions in program order, each for every token of the wave in turn. A command is offered one
// cycle after its token has finished enough instructions, or straight after the previous command if that is later.
module issuer
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Stage       = 0,
  parameter int unsigned Unit        = 0,
  parameter int unsigned Words       = 2,  // The program's length, with its end word.
  parameter int unsigned WaveTokens  = 2,
  parameter int unsigned WideStride  = 32,  // From one token's buffers to the next's, in each store.
  parameter int unsigned BlockStride = 2
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic                  running_i,  // Low for at least a cycle between waves.
  input  logic [WaveTokens-1:0] present_i,
  input  token_t                tokens_i  [WaveTokens],
  input  step_t                 finished_i[WaveTokens],
  output logic                  command_valid_o,
  input  logic                  command_ready_i,
  output command_t              command_o
);

  localparam int unsigned WordBits = index_bits(Words);

  instruction_t instruction;
  logic [WordBits-1:0] word_d, word_q;
  logic [WaveTokens-1:0] issued_q, waiting;
  logic [index_bits(WaveTokens)-1:0] tag;
  logic issue, last;

  rom_macro #(
    .Bits($bits(instruction_t)), .Words(Words), .Name($sformatf("stage%0d_program%0d", Stage, Unit))
  ) u_program (
    .clk_i, .enable_i(1'b1), .address_i(word_d), .data_o(instruction)
  );

  always_comb begin
    for (int i = 0; i < WaveTokens; i++) begin
      waiting[i] = present_i[i] && !issued_q[i] && (tokens_i[i].samples || !instruction.only_to_sample);
    end
  end

  first_one #(.Bits(WaveTokens)) u_next (.bits_i(waiting), .index_o(tag));

  assign issue = running_i && |waiting && finished_i[tag] >= instruction.after && (!command_valid_o || command_ready_i);
  assign last = waiting == WaveTokens'(1) << tag;
  assign word_d = !running_i ? '0 : issue && last ? word_q + 1'b1 : word_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) command_valid_o <= 1'b0;
    else command_valid_o <= issue || (command_valid_o && !command_ready_i);
  end

  address_t wide_offset, block_offset, operand_offset, result_offset;
  assign wide_offset = address_t'(tag) * address_t'(WideStride);
  assign block_offset = address_t'(tag) * address_t'(BlockStride);
  assign operand_offset = reads_blocks(instruction.operation.opcode) ? block_offset : wide_offset;
  assign result_offset = writes_blocks(instruction.operation) ? block_offset : wide_offset;

  always_ff @(posedge clk_i) begin
    word_q <= word_d;
    if (!running_i || (issue && last)) issued_q <= '0;
    else if (issue) issued_q[tag] <= 1'b1;

    if (issue) begin
      command_o.operation <= instruction.operation;
      command_o.token <= tokens_i[tag];
      command_o.tag <= tag_t'(tag);
      for (int i = 0; i < Operands; i++) command_o.operands[i] <= instruction.operands[i] + operand_offset;
      command_o.result <= instruction.result + result_offset;
    end
  end

  handshake_checker #(.Bits($bits(command_t))) u_checker (
    .clk_i, .rst_ni, .valid_i(command_valid_o), .ready_i(command_ready_i), .data_i(command_o)
  );

endmodule
