// The whole chip: a front end, and a ring of stages that leads from its dispatcher back to it. front_end.sv describes
// the bus. The two constants below the ports are all that differs between designs. In the source tree they hold a small
// example, and `hardwire export` replaces each value that is marked as one.
module hardwire_chip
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
  output logic        interrupt_o
);

  localparam front_end_config_t FrontEnd = /* example */ '{
    Candidates: 4, PageTokens: 4, Pages: 2, Slots: 2, Stages: 2, Vocabulary: 8, WaveTokens: 2
  };

  localparam stage_top_config_t StageConfigs[FrontEnd.Stages] = /* example */ '{
    '{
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
      Links: '0
    },
    '{
      Control: '{
        AttentionWords: 2, BlockLanes: 2, BlockStride: 4, Pages: 2, PromptSteps: 18, ReceiveAddress: 0, ReceiveBeats: 1,
        SamplerWords: 2, SendAddress: 0, SendBeats: 1, Slots: 2, Stage: 1, Steps: 21, TileRows: 1, TileWords: 9,
        Units: 4, VectorWords: 12, WaveTokens: 2, WideStride: 192, Width: 32, WireCycles: 1
      },
      Tile: '{
        BiasWords: 16, Candidates: 4, Code0Words: 56, Code1Words: 56, Code2Words: 0, Code3Words: 0, CodeBits: 2,
        Trellis: 0,
        Columns: 1, FactorWords: 52, LevelWords: 9, Matrices: 18, MaxBlocks: 1, MaxGroups: 8, Outputs: 2, Rows: 1,
        ScaleWords: 52, Sorters: 2, Stage: 1, Width: 32, Wires: 1, Experts: 4, ActiveExperts: 2
      },
      Vector: '{
        EmbedBits: 0, EmbedChannels: 0, EmbedCodeBits: 0, EmbedTokens: 0, EmbedWires: 0, GainChannels: 16, GainWords: 5,
        Gains: 5, HeadDim: 8, HeadNorms: 1, Stage: 1, Width: 32, RopeTables: 2, GatedOps: 262144, GateLimit: 0,
        Experts: 4, ActiveExperts: 2, Sigmoid: 0, Normalize: 1, Groups: 1, KeptGroups: 1, RouterBiases: 0
      },
      Attention: '{
        Banks: 1, HeadDim: 8, KvBits: 8, KvHeads: 1, Layers: 1, PageRows: 4, Pages: 2, QueryHeads: 2, Width: 32,
        WireCycles: 1, Stage: 1, Cap: 0, Sinks: 1, Rotates: 0, Centers: 0
      },
      Sampler: '{
        Candidates: 4, Cap: 0, Width: 32
      },
      Links: '0
    }
  };

  localparam int unsigned Stages = FrontEnd.Stages;
  localparam stage_top_config_t FirstStage = StageConfigs[0];
  localparam int unsigned Width = FirstStage.Control.Width;

  page_write_t page_write;

  // Link N leads into stage N. The last link leads back to the dispatcher, which is always idle and takes no rows.
  logic idle[Stages+1], unused_row;
  link_t link[Stages+1];
  wide_t [Width-1:0] row[Stages+1];
  rom_test_t test[Stages+1];

  assign idle[Stages] = 1'b1;
  assign row[0] = {Width{wide_t'(0)}};
  assign unused_row = ^row[Stages];

  front_end #(
    .Slots(FrontEnd.Slots), .Pages(FrontEnd.Pages), .PageTokens(FrontEnd.PageTokens), .Vocabulary(FrontEnd.Vocabulary),
    .Candidates(FrontEnd.Candidates), .WaveTokens(FrontEnd.WaveTokens), .Stages(Stages)
  ) u_front_end (
    .page_write_o(page_write), .core_idle_i(idle[0]), .link_o(link[0]), .link_i(link[Stages]),
    .test_o(test[0]), .test_i(test[Stages]), .*
  );

  for (genvar index = 0; index < Stages; index++) begin : g_stage
    stream_t unused_port;

    stage_top #(.Config(StageConfigs[index])) u_stage_top (
      .clk_i, .rst_ni, .idle_o(idle[index]), .link_i(link[index]), .row_i(row[index]),
      .receiver_idle_i(idle[index+1]), .link_o(link[index+1]), .row_o(row[index+1]), .page_write_i(page_write),
      .test_i(test[index]), .test_o(test[index+1]), .rank_i(1'b0), .port_o(unused_port), .port_i('0)
    );
  end

endmodule
