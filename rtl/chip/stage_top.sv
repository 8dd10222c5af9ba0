// One stage of the pipeline: its units, and the `stage` module that feeds them and holds their stores. This module only
// connects them. stage.sv gives the timing of the links to the neighbouring stages.
module stage_top
  import isa_pkg::*;
  import hardwire_pkg::*;
  import chip_pkg::*;
  import config_pkg::*;
  import link_pkg::*;
#(
  parameter  stage_top_config_t Config = '0,
  localparam int unsigned       Width  = Config.Control.Width
) (
  input  logic              clk_i,
  input  logic              rst_ni,

  output logic              idle_o,
  input  link_t             link_i,
  input  wide_t [Width-1:0] row_i,

  input  logic              receiver_idle_i,
  output link_t             link_o,
  output wide_t [Width-1:0] row_o,

  input  page_write_t       page_write_i,

  input  rom_test_t         test_i,
  output rom_test_t         test_o,

  // The die's port, and which die of its group this is. stage_links.sv uses them.
  output stream_t           port_o,
  input  stream_t           port_i,
  input  logic              rank_i
);

  localparam stage_config_t Control = Config.Control;
  localparam tile_unit_config_t Tile = Config.Tile;
  localparam vector_unit_config_t Vector = Config.Vector;
  localparam attention_unit_config_t Attention = Config.Attention;
  localparam int unsigned Units = Control.Units;
  localparam int unsigned Writes = UnitCount - 1;  // The sampler writes to no store.
  localparam int unsigned Blocks = Width / BlockSize;

  unit_request_t request[Units];
  unit_response_t response[Units];
  address_t read_address[Units], write_address[Writes], block_read_address, block_write_address;
  wide_t [Width-1:0] read_data[Units], write_data[Writes];
  logic [Width-1:0] write_mask[Writes];
  block_t [Tile.Rows-1:0] block_read_data;
  block_t [Blocks-1:0] block_write_data;
  logic [Blocks-1:0] block_write_mask;
  page_lookup_t page_lookup;
  count_t page, sampled;
  rom_test_t tiles_test, vector_test;
  logic routed;
  logic [Vector.ActiveExperts-1:0][index_bits(Vector.Experts)-1:0] new_experts, experts;
  table_pkg::fraction_t [Vector.ActiveExperts-1:0] new_weights, weights;

  // The tile and vector units' own outputs, and the wave, for the links.
  unit_response_t own_response[2];
  address_t own_address[2];
  wide_t [Width-1:0] own_data[2];
  logic [Width-1:0] own_mask[2];
  logic [Width-1:0][WordBits-1:0] sums;
  token_t tokens[Control.WaveTokens];
  logic [Control.WaveTokens-1:0] present;
  logic idle, finished, vector_valid, may_send, holds;

  assign idle_o = idle && !holds;

  if (Config.Links.Role != 0) begin : g_links
    unit_response_t linked_response[2];
    address_t linked_address[2];
    wide_t [Width-1:0] linked_data[2];
    logic [Width-1:0] linked_mask[2];

    stage_links #(.Config(Config.Links), .Width(Width), .WaveTokens(Control.WaveTokens)) u_links (
      .clk_i, .rst_ni, .rank_i, .tokens_i(tokens), .present_i(present), .finished_i(finished), .leaving_i(link_o),
      .may_send_o(may_send), .holds_o(holds), .request_i(request[UnitVector]), .request_valid_o(vector_valid),
      .response_i(own_response), .response_o(linked_response), .write_mask_i(own_mask), .write_mask_o(linked_mask),
      .write_address_i(own_address), .write_address_o(linked_address), .write_data_i(own_data),
      .write_data_o(linked_data), .sums_i(sums), .port_o, .port_i, .test_i(vector_test), .test_o
    );

    for (genvar unit = 0; unit < 2; unit++) begin : g_unit
      assign {response[unit], write_mask[unit]} = {linked_response[unit], linked_mask[unit]};
      assign {write_address[unit], write_data[unit]} = {linked_address[unit], linked_data[unit]};
    end
  end else begin : g_no_links
    logic unused_links;

    assign unused_links = ^{rank_i, port_i, tokens[0], present, finished, sums};
    assign {may_send, holds, vector_valid, test_o} = {2'b10, request[UnitVector].valid, vector_test};
    assign port_o = '0;

    for (genvar unit = 0; unit < 2; unit++) begin : g_unit
      assign {response[unit], write_mask[unit]} = {own_response[unit], own_mask[unit]};
      assign {write_address[unit], write_data[unit]} = {own_address[unit], own_data[unit]};
    end
  end

  stage #(
    .Stage(Control.Stage), .Units(Units), .Width(Width), .WaveTokens(Control.WaveTokens), .TileRows(Control.TileRows),
    .Slots(Control.Slots), .Pages(Control.Pages), .TileWords(Control.TileWords), .VectorWords(Control.VectorWords),
    .AttentionWords(Control.AttentionWords), .SamplerWords(Control.SamplerWords), .Steps(Control.Steps),
    .PromptSteps(Control.PromptSteps), .WideStride(Control.WideStride), .BlockLanes(Control.BlockLanes),
    .BlockStride(Control.BlockStride), .ReceiveBeats(Control.ReceiveBeats), .ReceiveAddress(Control.ReceiveAddress),
    .SendBeats(Control.SendBeats), .SendAddress(Control.SendAddress), .WireCycles(Control.WireCycles)
  ) u_stage (
    .clk_i, .rst_ni, .idle_o(idle), .link_i, .row_i, .receiver_idle_i(receiver_idle_i && may_send), .link_o, .row_o,
    .tokens_o(tokens), .present_o(present), .finished_o(finished),
    .request_o(request), .response_i(response), .sampled_i(sampled),
    .read_address_i(read_address), .read_data_o(read_data),
    .write_mask_i(write_mask), .write_address_i(write_address), .write_data_i(write_data),
    .block_read_address_i(block_read_address), .block_read_data_o(block_read_data),
    .block_write_mask_i(block_write_mask), .block_write_address_i(block_write_address),
    .block_write_data_i(block_write_data),
    .page_write_i, .page_lookup_i(page_lookup), .page_o(page)
  );

  tile_unit #(
    .Stage(Tile.Stage), .Width(Tile.Width), .Rows(Tile.Rows), .Columns(Tile.Columns), .Outputs(Tile.Outputs),
    .Wires(Tile.Wires), .Sorters(Tile.Sorters), .Candidates(Tile.Candidates), .Matrices(Tile.Matrices),
    .CodeBits(Tile.CodeBits), .MaxBlocks(Tile.MaxBlocks), .MaxGroups(Tile.MaxGroups), .LevelWords(Tile.LevelWords),
    .FactorWords(Tile.FactorWords), .BiasWords(Tile.BiasWords), .ScaleWords(Tile.ScaleWords),
    .Code0Words(Tile.Code0Words), .Code1Words(Tile.Code1Words), .Code2Words(Tile.Code2Words),
    .Code3Words(Tile.Code3Words), .Trellis(Tile.Trellis), .Experts(Tile.Experts), .ActiveExperts(Tile.ActiveExperts),
    .GivesSums(Config.Links.Role == RunsCollectives)
  ) u_tile (
    .clk_i, .rst_ni, .command_valid_i(request[UnitTiles].valid), .command_i(request[UnitTiles].command),
    .command_ready_o(own_response[UnitTiles].ready), .done_o(own_response[UnitTiles].done),
    .done_tag_o(own_response[UnitTiles].done_tag),
    .block_address_o(block_read_address), .block_data_i(block_read_data),
    .write_mask_o(own_mask[UnitTiles]), .write_address_o(own_address[UnitTiles]),
    .write_data_o(own_data[UnitTiles]), .sums_o(sums), .experts_i(experts), .test_i, .test_o(tiles_test)
  );

  // The tiles read only blocks, so the vector unit takes their read port of the wide store as its port b.
  vector_unit #(
    .Stage(Vector.Stage), .Width(Vector.Width), .HeadDim(Vector.HeadDim), .HeadNorms(Vector.HeadNorms),
    .Gains(Vector.Gains), .GainWords(Vector.GainWords), .GainChannels(Vector.GainChannels),
    .EmbedTokens(Vector.EmbedTokens), .EmbedChannels(Vector.EmbedChannels), .EmbedBits(Vector.EmbedBits),
    .EmbedCodeBits(Vector.EmbedCodeBits), .EmbedWires(Vector.EmbedWires), .RopeTables(Vector.RopeTables),
    .GatedOps(Vector.GatedOps), .GateLimit(Vector.GateLimit), .Experts(Vector.Experts),
    .ActiveExperts(Vector.ActiveExperts), .Sigmoid(Vector.Sigmoid), .Normalize(Vector.Normalize),
    .Groups(Vector.Groups), .KeptGroups(Vector.KeptGroups), .RouterBiases(Vector.RouterBiases)
  ) u_vector (
    .clk_i, .rst_ni, .command_valid_i(vector_valid), .command_i(request[UnitVector].command),
    .command_ready_o(own_response[UnitVector].ready), .done_o(own_response[UnitVector].done),
    .done_tag_o(own_response[UnitVector].done_tag),
    .a_address_o(read_address[UnitVector]), .a_data_i(read_data[UnitVector]),
    .b_address_o(read_address[UnitTiles]), .b_data_i(read_data[UnitTiles]),
    .write_mask_o(own_mask[UnitVector]), .write_address_o(own_address[UnitVector]),
    .write_data_o(own_data[UnitVector]),
    .block_mask_o(block_write_mask), .block_address_o(block_write_address), .block_data_o(block_write_data),
    .weights_i(weights), .routed_o(routed), .experts_o(new_experts), .weights_o(new_weights),
    .test_i(tiles_test), .test_o(vector_test)
  );

  if (Vector.Experts != 0) begin : g_routes
    route_table #(.WaveTokens(Control.WaveTokens), .Experts(Vector.Experts), .Active(Vector.ActiveExperts)) u_routes (
      .clk_i, .write_i(routed), .write_tag_i(own_response[UnitVector].done_tag), .experts_i(new_experts),
      .weights_i(new_weights), .experts_tag_i(request[UnitTiles].command.tag), .experts_o(experts),
      .weights_tag_i(request[UnitVector].command.tag), .weights_o(weights)
    );
  end else begin : g_no_routes
    logic unused_route;
    assign unused_route = ^{routed, new_experts, new_weights};
    assign {experts, weights} = '0;
  end

  attention_unit #(
    .Width(Attention.Width), .HeadDim(Attention.HeadDim), .QueryHeads(Attention.QueryHeads),
    .KvHeads(Attention.KvHeads), .KvBits(Attention.KvBits), .Banks(Attention.Banks), .PageRows(Attention.PageRows),
    .Pages(Attention.Pages), .Layers(Attention.Layers), .WireCycles(Attention.WireCycles), .Stage(Attention.Stage),
    .Cap(Attention.Cap), .Sinks(Attention.Sinks), .Rotates(Attention.Rotates), .Centers(Attention.Centers)
  ) u_attention (
    .clk_i, .rst_ni, .command_valid_i(request[UnitAttention].valid), .command_i(request[UnitAttention].command),
    .command_ready_o(response[UnitAttention].ready), .done_o(response[UnitAttention].done),
    .done_tag_o(response[UnitAttention].done_tag),
    .a_address_o(read_address[UnitAttention]), .a_data_i(read_data[UnitAttention]),
    .write_mask_o(write_mask[UnitAttention]), .write_address_o(write_address[UnitAttention]),
    .write_data_o(write_data[UnitAttention]),
    .page_slot_o(page_lookup.slot), .page_index_o(page_lookup.index), .page_i(page)
  );

  if (Units > UnitSampler) begin : g_sampler
    sampler_unit #(
      .Width(Config.Sampler.Width), .Candidates(Config.Sampler.Candidates), .Cap(Config.Sampler.Cap)
    ) u_sampler (
      .clk_i, .rst_ni, .command_valid_i(request[UnitSampler].valid), .command_i(request[UnitSampler].command),
      .command_ready_o(response[UnitSampler].ready), .done_o(response[UnitSampler].done),
      .done_tag_o(response[UnitSampler].done_tag),
      .a_address_o(read_address[UnitSampler]), .a_data_i(read_data[UnitSampler]), .sampled_o(sampled)
    );
  end else begin : g_no_sampler
    assign sampled = '0;
  end

endmodule
