// Runs OpAllReduce and OpAllGather between two dies. Each die sends its part to the other, and both compute the result.
//
// The message leaves once the instruction before is done for the whole wave. Nine cycles after both parts are in, the
// unit starts to take the tokens' commands, one for every Rows cycles, or Candidates for the head's. A command's row k
// is written k + Wires + 1 cycles after the command is taken, and the last row comes with `done_o`.
module collective_unit
  import isa_pkg::*;
  import hardwire_pkg::*;
  import link_pkg::*;
#(
  parameter int unsigned PacketBytes   = 236,
  parameter int unsigned Width         = 32,
  parameter int unsigned WaveTokens    = 2,
  parameter int unsigned Rows          = 2,
  parameter int unsigned Candidates    = 4,
  parameter int unsigned HeadShare     = 50,
  parameter int unsigned Reductions    = 2,   // The program's all-reduces, which every wave runs in order.
  parameter int unsigned SumBitsA      = 30,
  parameter int unsigned SumBitsB      = 31,
  parameter int unsigned Wires         = 2,
  parameter int unsigned ConfirmCycles = 11   // The sideband's latency, or 0 if the link never errs.
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  logic                           rank_i,  // Which of the two dies this is.
  input  token_t                         tokens_i[WaveTokens],
  input  logic [WaveTokens-1:0]          present_i,
  input  logic                           finished_i,  // The wave would end, but must wait for `in_step_o`.
  output logic                           in_step_o,

  // Another unit's write to the wide store, and the sums that the values come from.
  input  format_e                        format_i,
  input  logic [Width-1:0]               mask_i,
  input  wide_t [Width-1:0]              row_i,
  input  logic [Width-1:0][WordBits-1:0] sums_i,
  input  logic                           done_i,

  output logic                           take_o,
  output logic                           busy_o,
  input  address_t                       result_i,  // Of the offered command.
  input  tag_t                           tag_i,
  output logic                           done_o,
  output tag_t                           done_tag_o,
  output logic [Width-1:0]               write_mask_o,
  output address_t                       write_address_o,
  output wide_t [Width-1:0]              write_data_o,

  output stream_t                        port_o,
  input  stream_t                        port_i,
  input  rom_test_t                      test_i,
  output rom_test_t                      test_o
);

  localparam int unsigned MessageBits = WaveTokens * WordBits * (Rows * Width > Candidates ? Rows * Width : Candidates);
  localparam int unsigned FactorWords = Reductions * Rows;
  localparam int unsigned FactorBits = index_bits(FactorWords);

  format_e format;
  logic gathered, sending, copied, arrived, repeats, reading, last_row, last;
  logic [WaveTokens-1:0] escaped;
  piece_t piece, copy_q;
  count_t ranges_bits, row;
  logic [Width-1:0][WordBits-1:0] words;

  assign port_o = '{valid: sending, piece: piece, ready: 1'b1, arrived: arrived};

  collective_sender #(
    .PacketBytes(PacketBytes), .Width(Width), .WaveTokens(WaveTokens), .MessageBits(MessageBits), .Rows(Rows),
    .SumBitsA(SumBitsA), .SumBitsB(SumBitsB)
  ) u_sender (
    .clk_i, .rst_ni, .tokens_i, .present_i, .format_i, .mask_i, .row_i, .sums_i, .done_i, .format_o(format),
    .ranges_bits_o(ranges_bits), .gathered_o(gathered), .send_i(gathered && in_step_o), .repeat_i(repeats),
    .escaped_i(escaped), .valid_o(sending), .ready_i(port_i.ready), .piece_o(piece)
  );

  // The die keeps a copy of its own message, one cycle after the port takes it.
  valid_line u_copied (.clk_i, .rst_ni, .data_i(sending && port_i.ready), .data_o(copied));
  always_ff @(posedge clk_i) copy_q <= piece;

  collective_reader #(
    .PacketBytes(PacketBytes), .Width(Width), .WaveTokens(WaveTokens), .MessageBits(MessageBits), .Rows(Rows),
    .Candidates(Candidates), .HeadShare(HeadShare), .SumBitsA(SumBitsA), .SumBitsB(SumBitsB)
  ) u_reader (
    .clk_i, .rst_ni, .rank_i, .format_i(format), .ranges_bits_i(ranges_bits), .present_i,
    .valid_i({port_i.valid, copied}), .piece_i({port_i.piece, copy_q}),
    .arrived_o(arrived), .repeat_o(repeats), .escaped_o(escaped), .valid_o(reading),
    .row_o(row), .last_row_o(last_row), .last_o(last), .words_o(words)
  );

  if (ConfirmCycles != 0) begin : g_lockstep
    lockstep_timer #(.Cycles(ConfirmCycles)) u_timer (
      .clk_i, .rst_ni, .arrived_i(arrived), .far_arrived_i(port_i.arrived), .wants_i(gathered || finished_i),
      .go_o(in_step_o)
    );
  end else begin : g_no_lockstep
    logic unused_confirmation;
    assign unused_confirmation = ^{port_i.arrived, finished_i};
    assign in_step_o = 1'b1;
  end

  // Totals are rounded by their rows' factors and biases. Gathered values pass with a factor of 1.
  struct packed {
    wide_t bias;
    factor_t factor;
  } [Width-1:0] constants;
  logic [FactorBits-1:0] first_word_q, word_q;
  logic fetching, fetching_last;
  logic [Width-1:0][MultiplierBits-1:0] multipliers;
  logic [Width-1:0][ShiftBits-1:0] shifts;
  wide_t [Width-1:0] biases, values;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) first_word_q <= '0;
    else if (fetching_last && !is_gather(format)) begin
      first_word_q <= 32'(first_word_q) == FactorWords - Rows ? '0 : first_word_q + FactorBits'(Rows);
    end
  end

  valid_line #(.Bits(2)) u_fetching (
    .clk_i, .rst_ni, .data_i({reading, reading && last}), .data_o({fetching, fetching_last})
  );
  tested_rom #(.Bits($bits(constants)), .Words(FactorWords), .Name("sum_factors")) u_factors (
    .clk_i, .rst_ni, .enable_i(fetching), .address_i(word_q), .data_o(constants), .test_i, .test_o
  );

  always_ff @(posedge clk_i) begin
    word_q <= first_word_q + FactorBits'(row);
    for (int lane = 0; lane < Width; lane++) begin
      {biases[lane], shifts[lane], multipliers[lane]} <= is_gather(format) ? 1 : constants[lane];
    end
  end

  // Words are the widest operands of any multiplier, so its digits are narrower.
  row_scale #(.Lanes(Width), .SumBits(WordBits), .MaxDigitBits(4)) u_scale (
    .clk_i, .sum_i(words), .multiplier_i(multipliers), .shift_i(shifts), .bias_i(biases), .value_o(values)
  );
  delay_line #(.Bits($bits(values)), .Cycles(Wires)) u_value_wires (.clk_i, .data_i(values), .data_o(write_data_o));

  // The commands, which only say where the rows go.
  logic ending, writing;
  address_t address, address_q;
  tag_t tag, tag_q;

  valid_line #(.Bits(3), .Cycles(ReadCycles - 1 + tile_pkg::ScaleCycles)) u_lead (
    .clk_i, .rst_ni, .data_i({reading, reading && row == '0, reading && last_row}), .data_o({busy_o, take_o, ending})
  );

  assign address = take_o ? result_i : address_q + address_t'(format == AsCandidates ? 2 : Width);
  assign tag = take_o ? tag_i : tag_q;
  assign write_mask_o = !writing ? '0 : format == AsCandidates ? Width'(2'b11) : '1;

  always_ff @(posedge clk_i) {address_q, tag_q} <= {address, tag};

  valid_line #(.Bits(2), .Cycles(Wires + 1)) u_valid_wires (
    .clk_i, .rst_ni, .data_i({busy_o, ending}), .data_o({writing, done_o})
  );
  delay_line #(.Bits($bits({address, tag})), .Cycles(Wires)) u_place_wires (
    .clk_i, .data_i({address_q, tag_q}), .data_o({write_address_o, done_tag_o})
  );

endmodule
