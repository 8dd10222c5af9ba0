// A chip of two dies, which divide the model by layer or by tensor. No signal passes from one die to the other in here:
// each die's port is brought out, with the die's number as its index, for a PHY or a bench to join to the other's.
// front_end.sv describes the bus. `hardwire export` replaces each value that is marked as an example.
module hardwire_pair
  import hardwire_pkg::*;
  import chip_pkg::*;
  import config_pkg::*;
  import link_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,

  input  logic        access_valid_i,
  output logic        access_ready_o,
  input  logic        access_write_i,
  input  logic [12:0] access_offset_i,
  input  logic [31:0] access_data_i,
  output logic        reply_valid_o,
  input  logic        reply_ready_i,
  output logic [31:0] reply_data_o,

  output logic        read_valid_o,
  input  logic        read_ready_i,
  output logic [63:0] read_address_o,
  output logic [23:0] read_words_o,
  input  logic        answer_valid_i,
  input  logic        answer_refused_i,
  input  logic [31:0] answer_data_i,

  output logic        write_valid_o,
  input  logic        write_ready_i,
  output logic [63:0] write_address_o,
  output logic [63:0] write_data_o,
  output logic        interrupt_o,

  output logic [1:0]      packet_valid_o,
  input  logic [1:0]      packet_ready_i,
  output packet_t [1:0]   packet_o,
  input  logic [1:0]      packet_valid_i,
  input  packet_t [1:0]   packet_i,
  output sideband_t [1:0] sideband_o,
  input  sideband_t [1:0] sideband_i
);

  localparam front_end_config_t FrontEnd = /* example */ '{
    Candidates: 4, PageTokens: 4, Pages: 2, Slots: 2, Stages: 2, Vocabulary: 8, WaveTokens: 2
  };

  localparam stage_top_config_t StageConfigs[FrontEnd.Stages] = /* example */ '{
    2{stage_top_config_t'{
      Control: '{
        AttentionWords: 2, BlockLanes: 2, BlockStride: 4, Pages: 2, PromptSteps: 17, ReceiveAddress: 0, ReceiveBeats: 1,
        SamplerWords: 1, SendAddress: 0, SendBeats: 1, Slots: 2, Stage: 0, Steps: 17, TileRows: 1, TileWords: 8,
        Units: 3, VectorWords: 10, WaveTokens: 2, WideStride: 160, Width: 32, WireCycles: 1
      },
      Tile: '{
        BiasWords: 0, Candidates: 4, Code0Words: 48, Code1Words: 48, Code2Words: 0, Code3Words: 0, CodeBits: 2,
        Trellis: 0,
        Columns: 1, FactorWords: 48, LevelWords: 7, Matrices: 7, MaxBlocks: 1, MaxGroups: 8, Outputs: 2, Rows: 1,
        ScaleWords: 48, Sorters: 0, Stage: 0, Width: 32, Wires: 0, Experts: 0, ActiveExperts: 1
      },
      Vector: '{
        EmbedBits: 4, EmbedChannels: 16, EmbedCodeBits: 2, EmbedTokens: 8, EmbedWires: 1, GainChannels: 16,
        GainWords: 2, Gains: 2, HeadDim: 8, HeadNorms: 0, Stage: 0, Width: 32, RopeTables: 1, GatedOps: 128,
        GateLimit: 0, Experts: 0, ActiveExperts: 1, Sigmoid: 0, Normalize: 0, Groups: 1, KeptGroups: 1, RouterBiases: 0
      },
      Attention: '{
        Banks: 1, HeadDim: 8, KvBits: 8, KvHeads: 1, Layers: 1, PageRows: 4, Pages: 2, QueryHeads: 2, Width: 32,
        WireCycles: 0, Stage: 0, Cap: 0, Sinks: 0, Rotates: 1, Centers: 1
      },
      Sampler: '{
        Candidates: 4, Cap: 0, Width: 32
      },
      Links: '{
        Candidates: 0, ConfirmCycles: 0, HeadShare: 0, PacketBytes: 236, Reductions: 0, Role: 1, SumBitsA: 0,
        SumBitsB: 0, TokenBytes: 99, Values: 16, Wires: 0
      }
    }}
  };

  localparam pair_config_t Pair = /* example */ '{
    Credits: 4, FarStage: 1, RetryCycles: 12
  };

  localparam int unsigned Stages = FrontEnd.Stages;
  localparam stage_top_config_t FirstStage = StageConfigs[0];
  localparam int unsigned Width = FirstStage.Control.Width;

  stream_t to_port[2], from_port[2];
  logic busy[2], unused_sideband;
  page_write_t page_writes[2];
  rom_test_t tests[2];

  assign unused_sideband = ^sideband_i;

  for (genvar die = 0; die < 2; die++) begin : g_port
    logic send_ready, receive_valid;
    piece_t piece;
    feedback_t feedback;

    assign from_port[die] = {receive_valid, piece, send_ready, sideband_i[die].arrived};
    assign sideband_o[die] = {feedback, to_port[die].arrived, busy[die], page_writes[die], tests[die]};

    link_port #(.Credits(Pair.Credits), .RetryCycles(Pair.RetryCycles)) u_port (
      .clk_i, .rst_ni, .send_valid_i(to_port[die].valid), .send_ready_o(send_ready), .send_piece_i(to_port[die].piece),
      .receive_valid_o(receive_valid), .receive_ready_i(to_port[die].ready), .receive_piece_o(piece),
      .packet_valid_o(packet_valid_o[die]), .packet_ready_i(packet_ready_i[die]), .packet_o(packet_o[die]),
      .packet_valid_i(packet_valid_i[die]), .packet_i(packet_i[die]),
      .feedback_o(feedback), .feedback_i(sideband_i[die].feedback)
    );
  end

  if (Pair.FarStage != 0) begin : g_by_layer
    // Die 0 has the front end and the stages before FarStage. Link N leads into stage N, as on one die.
    localparam int unsigned Far = Pair.FarStage;
    localparam stage_top_config_t Sender = StageConfigs[Far-1];

    logic idle[Stages+1], ready[2], taken, unused_rows;
    link_t link[Stages+1], received[2];
    wide_t [Width-1:0] row[Stages+1], received_row[2];
    rom_test_t test[Stages+1];
    stream_t sent[Stages];

    assign idle[Stages] = 1'b1;
    assign row[0] = {Width{wide_t'(0)}};
    assign unused_rows = ^{link[Far], row[Far], link[Stages], row[Stages], received_row[0]};
    assign to_port[0] = {sent[Far-1].valid, sent[Far-1].piece, ready[0], 1'b0};
    assign to_port[1] = {sent[Stages-1].valid, sent[Stages-1].piece, ready[1], taken};
    assign taken = received[1].valid && received[1].beat.last;
    assign {busy[0], busy[1], page_writes[1]} = {1'b0, !idle[Far], page_write_t'(0)};
    assign {tests[0], tests[1]} = {test[Far], test[Stages]};

    front_end #(
      .Slots(FrontEnd.Slots), .Pages(FrontEnd.Pages), .PageTokens(FrontEnd.PageTokens),
      .Vocabulary(FrontEnd.Vocabulary), .Candidates(FrontEnd.Candidates), .WaveTokens(FrontEnd.WaveTokens),
      .Stages(Stages), .LinkWaves(2 * ReturnQueue + Pair.Credits)
    ) u_front_end (
      .page_write_o(page_writes[0]), .core_idle_i(idle[0]), .link_o(link[0]), .link_i(received[0]),
      .test_o(test[0]), .test_i(sideband_i[0].test), .*
    );

    for (genvar die = 0; die < 2; die++) begin : g_receiver
      wave_receiver #(
        .PacketBytes(Sender.Links.PacketBytes), .Width(Width), .WaveTokens(FrontEnd.WaveTokens),
        .Rows(die == 0 ? 1 : Sender.Control.SendBeats),
        .TokenBytes(die == 0 ? $bits(short_header_t) / 8 : Sender.Links.TokenBytes),
        .Messages(die == 0 ? ReturnQueue : 1)
      ) u_receiver (
        .clk_i, .rst_ni, .valid_i(from_port[die].valid), .ready_o(ready[die]), .piece_i(from_port[die].piece),
        .link_o(received[die]), .row_o(received_row[die])
      );
    end

    for (genvar index = 0; index < Stages; index++) begin : g_stage
      stage_top #(.Config(StageConfigs[index])) u_stage_top (
        .clk_i, .rst_ni, .rank_i(1'b0), .idle_o(idle[index]),
        .link_i(index == Far ? received[1] : link[index]), .row_i(index == Far ? received_row[1] : row[index]),
        .receiver_idle_i(index == Far - 1 ? !sideband_i[0].busy : idle[index+1]),
        .link_o(link[index+1]), .row_o(row[index+1]),
        .page_write_i(index < Far ? page_writes[0] : sideband_i[1].page_write),
        .test_i(index == Far ? sideband_i[1].test : test[index]), .test_o(test[index+1]),
        .port_o(sent[index]), .port_i(from_port[index>=Far])
      );
    end
  end else begin : g_by_tensor
    // The dies are alike but for their ROMs. Both see all that the bus brings, in the same cycle, and die 0 answers.
    struct packed {
      logic access_ready, reply_valid, read_valid, write_valid, interrupts;
      logic [31:0] reply_data;
      logic [63:0] read_address, write_address, write_data;
      logic [23:0] read_words;
    } [1:0] bus;

    assign {access_ready_o, reply_valid_o, read_valid_o, write_valid_o, interrupt_o, reply_data_o, read_address_o,
            write_address_o, write_data_o, read_words_o} = bus[0];

    for (genvar die = 0; die < 2; die++) begin : g_die
      logic idle, unused_row;
      link_t dispatched, sampled;
      wide_t [Width-1:0] row;
      page_write_t page_write;
      rom_test_t test, far_test;
      logic [1:0][SignatureBits-1:0] signatures;  // By die.

      assign {busy[die], page_writes[die]} = '0;
      assign unused_row = ^row;
      assign far_test = sideband_i[die].test;
      assign {signatures[die], signatures[1-die]} = {tests[die].signature, far_test.signature};

      front_end #(
        .Slots(FrontEnd.Slots), .Pages(FrontEnd.Pages), .PageTokens(FrontEnd.PageTokens),
        .Vocabulary(FrontEnd.Vocabulary), .Candidates(FrontEnd.Candidates), .WaveTokens(FrontEnd.WaveTokens),
        .Stages(Stages)
      ) u_front_end (
        .access_ready_o(bus[die].access_ready), .reply_valid_o(bus[die].reply_valid),
        .reply_data_o(bus[die].reply_data),
        .read_valid_o(bus[die].read_valid), .read_address_o(bus[die].read_address), .read_words_o(bus[die].read_words),
        .write_valid_o(bus[die].write_valid), .write_address_o(bus[die].write_address),
        .write_data_o(bus[die].write_data), .interrupt_o(bus[die].interrupts),
        .page_write_o(page_write), .core_idle_i(idle), .link_o(dispatched), .link_i(sampled), .test_o(test),
        .test_i({far_test.start, far_test.done, {signatures[0][30:0], signatures[0][31]} ^ signatures[1]}), .*
      );

      stage_top #(.Config(FirstStage)) u_stage_top (
        .clk_i, .rst_ni, .rank_i(1'(die)), .idle_o(idle), .link_i(dispatched), .row_i({Width{wide_t'(0)}}),
        .receiver_idle_i(1'b1), .link_o(sampled), .row_o(row), .page_write_i(page_write),
        .test_i(test), .test_o(tests[die]), .port_o(to_port[die]), .port_i(from_port[die])
      );
    end

    assert property (@(posedge clk_i)
      bus[0].write_valid == bus[1].write_valid && (!write_valid_o || bus[0].write_data == bus[1].write_data) &&
      bus[0].reply_valid == bus[1].reply_valid && (!reply_valid_o || bus[0].reply_data == bus[1].reply_data))
      else $error("the two dies give the host different answers");
  end

endmodule
