// A stage's vector unit: embed, norm, head norm, RoPE, quantize, the gated activations, add, route and combine, on
// Width values a cycle. It runs one command at a time, and takes the next in the cycle of `done_o`.
// models/timing/vector_timing.cpp counts the cycles.
module vector_unit
  import isa_pkg::*;
  import hardwire_pkg::*;
  import table_pkg::*;
#(
  parameter int unsigned Stage = 0,
  parameter int unsigned Width = 32,
  parameter int unsigned HeadDim = 8,    // A power of two, from 2 to Width.
  parameter int unsigned HeadNorms = 1,  // 0 leaves the head norm's logic out.
  parameter int unsigned Gains = 5,
  parameter int unsigned GainWords = 8,
  parameter int unsigned GainChannels = 64,  // The width of the widest gain.
  parameter int unsigned RopeTables = 2,
  parameter int unsigned GatedOps = 1 << OpSwiglu | 1 << OpClampedSwiglu,  // A bit for each gated activation's opcode.
  parameter int unsigned GateLimit = 458752,  // Of OpClampedSwiglu, as a wide value.
  parameter int unsigned Experts = 20,  // 0 leaves route and combine out. vector_router explains the next six.
  parameter int unsigned ActiveExperts = 3,  // At least 1.
  parameter int unsigned Sigmoid = 1,
  parameter int unsigned Normalize = 1,
  parameter int unsigned Groups = 4,
  parameter int unsigned KeptGroups = 2,
  parameter int unsigned RouterBiases = 2,
  parameter int unsigned EmbedTokens = 512,  // 0 leaves the embedding out.
  parameter int unsigned EmbedChannels = 64,
  parameter int unsigned EmbedBits = 6,
  parameter int unsigned EmbedCodeBits = 3,
  parameter int unsigned EmbedWires = 1,
  localparam int unsigned Blocks = Width / BlockSize
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                command_valid_i,
  output logic                command_ready_o,
  input  command_t            command_i,
  output logic                done_o,
  output tag_t                done_tag_o,
  input  rom_test_t           test_i,
  output rom_test_t           test_o,
  output address_t            a_address_o,
  input  wide_t [Width-1:0]   a_data_i,
  output address_t            b_address_o,
  input  wide_t [Width-1:0]   b_data_i,
  output logic [Width-1:0]    write_mask_o,
  output address_t            write_address_o,
  output wide_t [Width-1:0]   write_data_o,
  output logic [Blocks-1:0]   block_mask_o,
  output address_t            block_address_o,
  output block_t [Blocks-1:0] block_data_o,

  // The weights of the offered command's token, and with `routed_o` a token's new experts and weights.
  input  fraction_t [ActiveExperts-1:0]                     weights_i,
  output logic                                              routed_o,
  output logic [ActiveExperts-1:0][index_bits(Experts)-1:0] experts_o,
  output fraction_t [ActiveExperts-1:0]                     weights_o
);

  localparam int unsigned GainBits = index_bits(Gains);
  localparam int unsigned TableBits = index_bits(RopeTables);

  logic take, norming, combining, to_blocks_q, written;
  opcode_e offered, opcode_q;
  address_t operand_q;
  count_t values_q, position_q;

  command_gate u_gate (
    .clk_i, .rst_ni, .command_valid_i, .command_ready_o, .command_i, .start_o(take), .done_i(done_o), .done_tag_o
  );

  assign offered = command_i.operation.opcode;
  assign norming = opcode_q inside {OpNorm, OpHeadNorm};
  assign combining = Experts != 0 && (command_ready_o ? offered : opcode_q) == OpCombine;
  assign done_o = written || routed_o;

  always_ff @(posedge clk_i) begin
    if (take) begin
      opcode_q <= offered;
      operand_q <= command_i.operands[0];
      to_blocks_q <= writes_blocks(command_i.operation);
      values_q <= command_i.operation.inputs;
      position_q <= command_i.token.position;
    end
  end

  // Port a reads the first operand at once. Port b reads the second operand at the same time, or else the first
  // operand when the norm or RoPE asks for it. OpCombine puts its own addresses in place of both readers'.
  logic a_valid, b_valid, b_reading, unused_a_reading, norm_fetch, rope_fetch, shared_fetch;
  address_t a_address, b_address, expert_address, shared_address;
  wide_t [Width-1:0] a_row, b_row;

  vector_reader #(.Width(Width)) u_a (
    .clk_i, .rst_ni,
    .start_i(take && !(offered inside {OpEmbed, OpRope, OpRoute})),
    .first_i(command_i.operands[0]),
    .values_i(command_i.operation.inputs),
    .reading_o(unused_a_reading), .address_o(a_address), .data_i(a_data_i), .valid_o(a_valid), .row_o(a_row)
  );
  vector_reader #(.Width(Width)) u_b (
    .clk_i, .rst_ni,
    .start_i((take && (GatedOps[offered] || offered inside {OpAdd, OpRoute})) ||
             norm_fetch || rope_fetch || shared_fetch),
    .first_i(command_ready_o ? command_i.operands[1] : operand_q),
    .values_i(command_ready_o ? command_i.operation.inputs : values_q),
    .reading_o(b_reading), .address_o(b_address), .data_i(b_data_i), .valid_o(b_valid), .row_o(b_row)
  );

  assign a_address_o = combining ? expert_address : a_address;
  assign b_address_o = combining ? shared_address : b_address;

  logic embed_valid, norm_valid, rope_valid, swiglu_valid, add_valid, combine_valid, blocks_valid;
  wide_t [Width-1:0] embed_row, norm_row, rope_row, swiglu_row, add_row, combine_row;

  rom_test_t embedding_test;

  if (EmbedTokens != 0) begin : gen_embedding
    localparam int unsigned TokenBits = index_bits(EmbedTokens);

    vector_embedding #(
      .Width(Width), .Channels(EmbedChannels), .Tokens(EmbedTokens), .Bits(EmbedBits), .CodeBits(EmbedCodeBits),
      .Wires(EmbedWires)
    ) u_embedding (
      .clk_i, .rst_ni, .start_i(take && offered == OpEmbed), .token_i(TokenBits'(command_i.token.id)),
      .valid_o(embed_valid), .row_o(embed_row), .test_i, .test_o(embedding_test)
    );
  end else begin : gen_no_embedding
    assign embedding_test = test_i;
    assign embed_valid = 1'b0;
    assign embed_row = (Width * WideBits)'(0);
  end

  vector_norm #(
    .Stage(Stage), .Width(Width), .HeadDim(HeadDim), .HeadNorms(HeadNorms), .Channels(GainChannels), .Gains(Gains),
    .GainWords(GainWords)
  ) u_norm (
    .clk_i, .rst_ni,
    .start_i(take && offered inside {OpNorm, OpHeadNorm}),
    .gain_i(GainBits'(command_i.operation.constant)),
    .by_head_i(HeadNorms != 0 && opcode_q == OpHeadNorm),
    .first_valid_i(a_valid && norming), .first_row_i(a_row),
    .fetch_o(norm_fetch), .fetching_i(b_reading && norming),
    .second_valid_i(b_valid && norming), .second_row_i(b_row),
    .valid_o(norm_valid), .row_o(norm_row), .test_i(embedding_test), .test_o
  );
  vector_rope #(.Stage(Stage), .Width(Width), .HeadDim(HeadDim), .Tables(RopeTables)) u_rope (
    .clk_i, .rst_ni, .start_i(take && offered == OpRope), .table_i(TableBits'(command_i.operation.constant)),
    .position_i(position_q), .fetch_o(rope_fetch),
    .valid_i(b_valid && opcode_q == OpRope), .row_i(b_row), .valid_o(rope_valid), .row_o(rope_row)
  );
  vector_swiglu #(.Width(Width), .Ops(GatedOps), .Limit(GateLimit)) u_swiglu (
    .clk_i, .rst_ni, .opcode_i(opcode_q), .valid_i(a_valid && GatedOps[opcode_q]), .gate_i(a_row), .up_i(b_row),
    .valid_o(swiglu_valid), .row_o(swiglu_row)
  );
  vector_add #(.Width(Width)) u_add (
    .clk_i, .rst_ni, .valid_i(a_valid && opcode_q == OpAdd), .a_i(a_row), .b_i(b_row),
    .valid_o(add_valid), .row_o(add_row)
  );

  if (Experts != 0) begin : gen_experts
    localparam int unsigned BiasBits = index_bits(RouterBiases);

    vector_router #(
      .Stage(Stage), .Width(Width), .Experts(Experts), .Active(ActiveExperts), .Sigmoid(Sigmoid), .Normalize(Normalize),
      .Groups(Groups), .KeptGroups(KeptGroups), .Biases(RouterBiases)
    ) u_router (
      .clk_i, .rst_ni, .start_i(take && offered == OpRoute), .bias_i(BiasBits'(command_i.operation.constant)),
      .valid_i(b_valid && opcode_q == OpRoute), .row_i(b_row), .done_o(routed_o), .experts_o, .weights_o
    );
    vector_combine #(.Width(Width), .Active(ActiveExperts)) u_combine (
      .clk_i, .rst_ni, .start_i(take && offered == OpCombine), .first_i(command_i.operands[0]),
      .values_i(command_i.operation.outputs), .has_shared_i(command_i.operation.constant[0]),
      .shared_first_i(command_i.operands[2]), .weights_i,
      .address_o(expert_address), .valid_i(a_valid && opcode_q == OpCombine), .row_i(a_row),
      .fetch_o(shared_fetch), .shared_address_o(shared_address), .shared_row_i(b_row),
      .valid_o(combine_valid), .row_o(combine_row)
    );
  end else begin : gen_no_experts
    logic unused_weights;
    assign unused_weights = ^weights_i;
    assign {routed_o, experts_o, weights_o, expert_address, shared_address, shared_fetch, combine_valid} = '0;
    assign combine_row = (Width * WideBits)'(0);
  end

  // The results that may leave as wide values or as blocks.
  logic either_valid;
  wide_t [Width-1:0] either_row;

  assign either_valid = norm_valid || swiglu_valid;
  assign either_row = norm_valid ? norm_row : swiglu_row;

  vector_requantizer #(.Width(Width)) u_requantizer (
    .clk_i, .rst_ni,
    .valid_i((either_valid && to_blocks_q) || (a_valid && opcode_q == OpQuantize)),
    .row_i(either_valid ? either_row : a_row),
    .valid_o(blocks_valid), .blocks_o(block_data_o)
  );

  vector_writer #(.Width(Width)) u_writer (
    .clk_i, .start_i(take), .first_i(command_i.result), .values_i(command_i.operation.outputs),
    .wide_valid_i(embed_valid || (either_valid && !to_blocks_q) || rope_valid || add_valid || combine_valid),
    .blocks_valid_i(blocks_valid),
    .address_o(write_address_o), .wide_mask_o(write_mask_o), .block_mask_o, .done_o(written)
  );

  assign block_address_o = write_address_o;
  assign write_data_o = embed_valid ? embed_row : either_valid ? either_row : rope_valid ? rope_row :
      combine_valid ? combine_row : add_row;

  assert property (@(posedge clk_i) take |-> offered inside {OpNorm, OpRope, OpQuantize, OpAdd} || GatedOps[offered] ||
                   (offered inside {OpRoute, OpCombine} && Experts != 0) ||
                   (offered == OpHeadNorm && HeadNorms != 0) || (offered == OpEmbed && EmbedTokens != 0))
    else $error("the vector unit does not implement opcode %0d", offered);
  assert property (@(posedge clk_i) take && offered == OpEmbed |-> int'(command_i.token.id) < int'(EmbedTokens))
    else $error("token %0d lies beyond the embedding's %0d rows", command_i.token.id, EmbedTokens);

endmodule
