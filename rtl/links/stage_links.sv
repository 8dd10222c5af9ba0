// Stands between a stage's control and its tile and vector units, and joins the stage to its die's port in one of
// link_pkg's three roles. The arrays are by unit. A signal that the role does not need passes straight through.
module stage_links
  import isa_pkg::*;
  import hardwire_pkg::*;
  import chip_pkg::*;
  import config_pkg::*;
  import link_pkg::*;
#(
  parameter stage_links_config_t Config = '{
    Role: RunsCollectives, PacketBytes: 236, Values: 64, TokenBytes: 315, Candidates: 4, HeadShare: 50, Reductions: 2,
    SumBitsA: 30, SumBitsB: 31, Wires: 2, ConfirmCycles: 11
  },
  parameter int unsigned Width      = 32,
  parameter int unsigned WaveTokens = 2
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  logic                           rank_i,

  input  token_t                         tokens_i[WaveTokens],
  input  logic [WaveTokens-1:0]          present_i,
  input  logic                           finished_i,
  input  link_t                          leaving_i,
  output logic                           may_send_o,  // As far as the link is concerned.
  output logic                           holds_o,     // The stage must not count as idle.

  input  unit_request_t                  request_i,  // For the vector unit.
  output logic                           request_valid_o,
  input  unit_response_t                 response_i     [2],
  output unit_response_t                 response_o     [2],
  input  logic [Width-1:0]               write_mask_i   [2],
  output logic [Width-1:0]               write_mask_o   [2],
  input  address_t                       write_address_i[2],
  output address_t                       write_address_o[2],
  input  wide_t [Width-1:0]              write_data_i   [2],
  output wide_t [Width-1:0]              write_data_o   [2],
  input  logic [Width-1:0][WordBits-1:0] sums_i,  // Those of the tile unit's write.

  output stream_t                        port_o,
  input  stream_t                        port_i,
  input  rom_test_t                      test_i,
  output rom_test_t                      test_o
);

  localparam int unsigned Tiles = UnitTiles, Vector = UnitVector;

  format_e formats[2];
  logic vector_sends, crosses, take, busy, done, tiles_rest, unused_inputs;
  tag_t done_tag;
  logic [Width-1:0] mask;
  address_t address;
  wide_t [Width-1:0] data;

  always_comb for (int unit = 0; unit < 2; unit++) formats[unit] = format_e'(write_address_i[unit] >> FormatLsb);
  assign vector_sends = write_mask_i[Vector][0] && formats[Vector] != Unsent;
  assign unused_inputs = ^{rank_i, present_i, finished_i, leaving_i, request_i, sums_i, port_i, vector_sends};

  if (Config.Role == RunsCollectives) begin : g_collectives
    assign holds_o = 1'b0;

    collective_unit #(
      .PacketBytes(Config.PacketBytes), .Width(Width), .WaveTokens(WaveTokens), .Rows(Config.Values / Width),
      .Candidates(Config.Candidates), .HeadShare(Config.HeadShare), .Reductions(Config.Reductions),
      .SumBitsA(Config.SumBitsA), .SumBitsB(Config.SumBitsB), .Wires(Config.Wires),
      .ConfirmCycles(Config.ConfirmCycles)
    ) u_collectives (
      .clk_i, .rst_ni, .rank_i, .tokens_i, .present_i, .finished_i, .in_step_o(may_send_o),
      .format_i(formats[vector_sends]), .mask_i(write_mask_i[vector_sends]), .row_i(write_data_i[vector_sends]),
      .sums_i, .done_i(response_i[vector_sends].done),
      .take_o(take), .busy_o(busy), .result_i(request_i.command.result), .tag_i(request_i.command.tag),
      .done_o(done), .done_tag_o(done_tag), .write_mask_o(mask), .write_address_o(address), .write_data_o(data),
      .port_o, .port_i, .test_i, .test_o
    );
  end else begin : g_pipeline
    logic valid;
    piece_t piece;

    assign {take, busy, done, done_tag, mask, address} = '0;
    assign data = write_data_i[Tiles];
    assign port_o = $bits(port_o)'({valid, piece, 2'b00});
    assign test_o = test_i;

    if (Config.Role == SendsWaves) begin : g_waves
      assign may_send_o = 1'b1;

      wave_sender #(
        .PacketBytes(Config.PacketBytes), .Width(Width), .WaveTokens(WaveTokens), .Values(Config.Values),
        .TokenBytes(Config.TokenBytes)
      ) u_sender (
        .clk_i, .rst_ni, .tokens_i, .write_i(vector_sends), .row_i(write_data_i[Vector]), .sending_i(leaving_i.valid),
        .arrived_i(port_i.arrived), .waiting_o(holds_o), .valid_o(valid), .ready_i(port_i.ready), .piece_o(piece)
      );
    end else begin : g_tokens
      assign holds_o = 1'b0;

      token_sender #(.PacketBytes(Config.PacketBytes), .WaveTokens(WaveTokens)) u_sender (
        .clk_i, .rst_ni, .tokens_i, .present_i, .room_o(may_send_o),
        .send_i(leaving_i.valid && leaving_i.beat.tag == '0), .valid_o(valid), .ready_i(port_i.ready), .piece_o(piece)
      );
    end
  end

  // A collective occupies the vector unit, but may still be writing when that unit's next command does. So it ends
  // through the ports of the tiles, which are at rest.
  assign tiles_rest = write_mask_i[Tiles] == '0 && !response_i[Tiles].done;
  assign crosses = request_i.command.operation.opcode inside {OpAllReduce, OpAllGather};
  assign request_valid_o = request_i.valid && !crosses && !busy;

  always_comb begin
    response_o = response_i;
    write_mask_o = write_mask_i;
    write_data_o = write_data_i;
    for (int unit = 0; unit < 2; unit++) write_address_o[unit] = address_t'(FormatLsb'(write_address_i[unit]));
    response_o[Vector].ready = crosses ? take : response_i[Vector].ready && !busy;
    if (done) {response_o[Tiles].done, response_o[Tiles].done_tag} = {done, done_tag};
    if (mask[0]) {write_mask_o[Tiles], write_address_o[Tiles], write_data_o[Tiles]} = {mask, address, data};
  end

  assert property (@(posedge clk_i) take |-> request_i.valid && crosses) else $error("a collective has no command");
  assert property (@(posedge clk_i) mask[0] |-> tiles_rest)
    else $error("the tiles are not at rest during a collective");

endmodule
