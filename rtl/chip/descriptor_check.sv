// The first fault of a descriptor, or 0 for a valid descriptor. Combinational.
module descriptor_check
  import hardwire_registers_pkg::*;
#(
  parameter int unsigned Slots      = 2,
  parameter int unsigned Pages      = 2,
  parameter int unsigned PageTokens = 16,
  parameter int unsigned Candidates = 2
) (
  input  descriptor_t      descriptor_i,
  input  logic [Slots-1:0] taken_i,
  output logic [2:0]       fault_o
);

  localparam logic [16:0] One = 17'h1_0000;
  localparam int unsigned LengthBits = $clog2(Pages * PageTokens + 1);

  logic bad_length, bad_sampling, unused_fields;
  logic [LengthBits:0] positions, room;

  // Refusing large lengths first lets the sum and the comparison below use only a length's low bits.
  function automatic logic is_length(logic [23:0] tokens);
    return tokens != '0 && tokens >> LengthBits == '0;
  endfunction

  assign positions = (LengthBits + 1)'(descriptor_i.prompt_tokens + descriptor_i.max_tokens);
  assign room = (LengthBits + 1)'(descriptor_i.pages[$clog2(Pages+1)-1:0] * PageTokens);
  assign bad_length = !is_length(descriptor_i.prompt_tokens) || !is_length(descriptor_i.max_tokens)
      || start_position_of(descriptor_i) >= descriptor_i.prompt_tokens
      || descriptor_i.pages > 24'(Pages) || (LengthBits + 1)'(descriptor_i.prompt_tokens) > room
      || positions > (LengthBits + 1)'(Pages * PageTokens) || descriptor_i.stop_count > 8'(chip_pkg::StopIds);
  assign bad_sampling = descriptor_i.top_k > 15'(Candidates) || descriptor_i.top_p == '0 || descriptor_i.top_p > One;
  assign unused_fields = ^{
    descriptor_i.stop_ids, descriptor_i.inverse_temperature, descriptor_i.seed, descriptor_i.payload_address[63:12]
  };

  always_comb begin
    if (!(32'(descriptor_i.command) inside {CommandGenerate, CommandCancel, CommandAddPage})) fault_o = 3'(FaultBadCommand);
    else if (descriptor_i.slot >= 16'(Slots)) fault_o = 3'(FaultBadSlot);
    else if (descriptor_i.command == 8'(CommandCancel)) fault_o = '0;
    else if (descriptor_i.command == 8'(CommandAddPage)) fault_o = descriptor_i.pages >= 24'(Pages) ? 3'(FaultBadPage) : '0;
    else if (bad_length) fault_o = 3'(FaultBadLength);
    else if (bad_sampling) fault_o = 3'(FaultBadSampling);
    else if (descriptor_i.payload_address[11:0] != '0) fault_o = 3'(FaultBadAddress);
    else if (taken_i[hardwire_pkg::index_bits(Slots)'(descriptor_i.slot)]) fault_o = 3'(FaultBadSlot);
    else fault_o = '0;
  end

endmodule
