// The control and storage of a stage: receives a wave, runs the program on the wave through the units, and sends it on.
//
// A wave travels as beats in consecutive cycles, and each beat's row of values follows the beat by one cycle. The first
// beat leaves in the first cycle in which the wave is finished and the receiver is idle, and arrives WireCycles later.
// The stage is idle again one cycle after its last beat has arrived. The first stage receives no rows. The last stage
// sends no rows, and replaces each token's id with the sampled id.
module stage
  import isa_pkg::*;
  import hardwire_pkg::*;
  import chip_pkg::*;
#(
  parameter  int unsigned Stage          = 0,
  parameter  int unsigned Units          = 4,  // Tiles, vector, attention and, in the last stage, sampler.
  parameter  int unsigned TileWords      = 2,
  parameter  int unsigned VectorWords    = 2,
  parameter  int unsigned AttentionWords = 2,
  parameter  int unsigned SamplerWords   = 2,
  parameter  int unsigned Steps          = 4,
  parameter  int unsigned PromptSteps    = 2,
  parameter  int unsigned WaveTokens     = 2,
  parameter  int unsigned Width          = 32,
  parameter  int unsigned TileRows       = 2,
  parameter  int unsigned WideStride     = 32,
  parameter  int unsigned BlockLanes     = 2,
  parameter  int unsigned BlockStride    = 2,
  parameter  int unsigned ReceiveBeats   = 1,  // For each token.
  parameter  int unsigned ReceiveAddress = 0,
  parameter  int unsigned SendBeats      = 1,
  parameter  int unsigned SendAddress    = 0,
  parameter  int unsigned WireCycles     = 0,
  parameter  int unsigned Slots          = 2,
  parameter  int unsigned Pages          = 2,
  localparam int unsigned Writes         = 3  // Every unit but the sampler has a write port, and one read port.
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,

  output logic                         idle_o,
  input  link_t                        link_i,
  input  wide_t [Width-1:0]            row_i,

  input  logic                         receiver_idle_i,
  output link_t                        link_o,
  output wide_t [Width-1:0]            row_o,

  output token_t                       tokens_o       [WaveTokens],
  output logic [WaveTokens-1:0]        present_o,
  output logic                         finished_o,

  output unit_request_t                request_o      [Units],
  input  unit_response_t               response_i     [Units],
  input  count_t                       sampled_i,

  // The wide store's ports. stage_top.sv says which unit uses each.
  input  address_t                     read_address_i [Units],
  output wide_t [Width-1:0]            read_data_o    [Units],
  input  logic [Width-1:0]             write_mask_i   [Writes],
  input  address_t                     write_address_i[Writes],
  input  wide_t [Width-1:0]            write_data_i   [Writes],

  input  address_t                     block_read_address_i,
  output block_t [TileRows-1:0]        block_read_data_o,
  input  logic [Width/BlockSize-1:0]   block_write_mask_i,
  input  address_t                     block_write_address_i,
  input  block_t [Width/BlockSize-1:0] block_write_data_i,

  input  page_write_t                  page_write_i,
  input  page_lookup_t                 page_lookup_i,
  output count_t                       page_o
);

  localparam int unsigned TagBits = index_bits(WaveTokens);
  localparam bit Samples = Units > UnitSampler;

  typedef enum logic [1:0] {Idle, Running, Leaving} state_e;

  state_e state_q;
  token_t tokens_q[WaveTokens];
  logic [WaveTokens-1:0] present;
  logic [TagBits-1:0] last_tag_q, send_tag_q;
  logic finished, sending, last_row;
  beat_t beat;

  assign idle_o = state_q == Idle;
  assign tokens_o = tokens_q;
  assign {present_o, finished_o} = {present, finished};
  assign sending = finished && receiver_idle_i;
  assign beat = '{last: last_row && send_tag_q == last_tag_q, tag: tag_t'(send_tag_q), token: tokens_q[send_tag_q]};
  always_comb for (int tag = 0; tag < WaveTokens; tag++) present[tag] = tag <= int'(last_tag_q);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) state_q <= Idle;
    else if (link_i.valid && link_i.beat.last) state_q <= Running;
    else if (link_o.valid && link_o.beat.last) state_q <= Idle;
    else if (sending && beat.last) state_q <= Leaving;
  end

  always_ff @(posedge clk_i) begin
    if (link_i.valid) begin
      tokens_q[TagBits'(link_i.beat.tag)] <= link_i.beat.token;
      last_tag_q <= TagBits'(link_i.beat.tag);
    end
    if (Samples && response_i[Units-1].done) tokens_q[TagBits'(response_i[Units-1].done_tag)].id <= sampled_i;

    if (idle_o) send_tag_q <= '0;
    else if (sending && last_row && !beat.last) send_tag_q <= send_tag_q + 1'b1;
  end

  sequencer #(
    .Stage(Stage), .Units(Units), .Steps(Steps), .PromptSteps(PromptSteps), .WaveTokens(WaveTokens),
    .Words({step_t'(SamplerWords), step_t'(AttentionWords), step_t'(VectorWords), step_t'(TileWords)}),
    .WideStride(WideStride), .BlockStride(BlockStride)
  ) u_sequencer (
    .clk_i, .rst_ni, .running_i(state_q == Running), .present_i(present), .tokens_i(tokens_q), .finished_o(finished),
    .request_o, .response_i
  );

  // The units are at rest while a wave comes or goes, so the wave borrows the first read port and write port.
  address_t send_address, receive_address, receive_address_q, read_address[Units], write_address[Writes];
  logic [Width-1:0] write_mask[Writes];
  logic [Width-1:0][WideBits-1:0] read_data[Units], write_data[Writes];
  logic receiving_q, unused_last_row;

  wave_cursor #(.Beats(SendBeats), .Width(Width), .Address(SendAddress), .Stride(WideStride)) u_send (
    .clk_i, .rst_ni, .beat_i(sending), .tag_i(beat.tag), .address_o(send_address), .last_row_o(last_row)
  );
  wave_cursor #(.Beats(ReceiveBeats), .Width(Width), .Address(ReceiveAddress), .Stride(WideStride)) u_receive (
    .clk_i, .rst_ni, .beat_i(link_i.valid), .tag_i(link_i.beat.tag), .address_o(receive_address),
    .last_row_o(unused_last_row)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) receiving_q <= 1'b0;
    else receiving_q <= Stage > 0 && link_i.valid;
  end

  always_ff @(posedge clk_i) receive_address_q <= receive_address;

  for (genvar port = 0; port < Units; port++) begin : g_read
    assign read_address[port] = port == 0 && !Samples && finished ? send_address : read_address_i[port];
    assign read_data_o[port] = read_data[port];
  end

  for (genvar port = 0; port < Writes; port++) begin : g_write
    assign write_mask[port] = port == 0 && receiving_q ? '1 : write_mask_i[port];
    assign write_address[port] = port == 0 && receiving_q ? receive_address_q : write_address_i[port];
    assign write_data[port] = port == 0 && receiving_q ? row_i : write_data_i[port];
  end

  store #(
    .Bits(WideBits), .Lanes(Width), .Rows(WaveTokens * WideStride / Width), .Reads(Units), .Writes(Writes)
  ) u_wide_store (
    .clk_i, .read_address_i(read_address), .read_data_o(read_data),
    .write_mask_i(write_mask), .write_address_i(write_address), .write_data_i(write_data)
  );

  block_store #(
    .Lanes(BlockLanes), .Rows(WaveTokens * BlockStride / BlockLanes), .ReadBlocks(TileRows),
    .WriteBlocks(Width / BlockSize)
  ) u_block_store (
    .clk_i, .read_address_i(block_read_address_i), .read_data_o(block_read_data_o),
    .write_mask_i(block_write_mask_i), .write_address_i(block_write_address_i), .write_data_i(block_write_data_i)
  );

  slot_table #(.Slots(Slots), .Entries(Pages), .Values(Pages)) u_page_table (
    .clk_i, .write_i(page_write_i.valid), .payload_i(page_write_i.payload),
    .slot_i(page_lookup_i.slot), .index_i(page_lookup_i.index), .value_o(page_o)
  );

  valid_line #(.Bits(1), .Cycles(WireCycles)) u_valid_wire (.clk_i, .rst_ni, .data_i(sending), .data_o(link_o.valid));
  delay_line #(.Bits($bits(beat_t)), .Cycles(WireCycles)) u_beat_wire (.clk_i, .data_i(beat), .data_o(link_o.beat));
  delay_line #(.Bits(Width * WideBits), .Cycles(Samples ? 0 : WireCycles)) u_row_wire (
    .clk_i, .data_i(read_data[0]), .data_o(row_o)
  );

  assert property (@(posedge clk_i) link_i.valid |-> idle_o)
    else $error("a wave came to a stage that was not idle");
  assert property (@(posedge clk_i) receiving_q && idle_o |-> link_i.valid)
    else $error("a wave's beats have a gap");

endmodule
