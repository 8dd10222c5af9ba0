// All that differs between designs, apart from ROM contents. Each field sets the parameter of the same name in the
// module that its struct is named after, where the parameter is explained. rtl/export computes the values.
package config_pkg;

  typedef struct packed {
    int unsigned Slots, Pages, PageTokens, Vocabulary, Candidates, WaveTokens, Stages;
  } front_end_config_t;

  typedef struct packed {
    int unsigned Stage, Units, Width, WaveTokens, TileRows, Slots, Pages;
    int unsigned TileWords, VectorWords, AttentionWords, SamplerWords, Steps, PromptSteps;
    int unsigned WideStride, BlockLanes, BlockStride;
    int unsigned ReceiveBeats, ReceiveAddress, SendBeats, SendAddress, WireCycles;
  } stage_config_t;

  typedef struct packed {
    int unsigned Stage, Width, Rows, Columns, Outputs, Wires, Sorters, Candidates, Experts, ActiveExperts;
    int unsigned Matrices, CodeBits, Trellis, MaxBlocks, MaxGroups;
    int unsigned LevelWords, FactorWords, BiasWords, ScaleWords, Code0Words, Code1Words, Code2Words, Code3Words;
  } tile_unit_config_t;

  typedef struct packed {
    int unsigned Stage, Width, HeadDim, HeadNorms, Gains, GainWords, GainChannels, RopeTables, GatedOps, GateLimit;
    int unsigned Experts, ActiveExperts, Sigmoid, Normalize, Groups, KeptGroups, RouterBiases;
    int unsigned EmbedTokens, EmbedChannels, EmbedBits, EmbedCodeBits, EmbedWires;
  } vector_unit_config_t;

  typedef struct packed {
    int unsigned Stage, Width, HeadDim, QueryHeads, KvHeads, KvBits, Banks, PageRows, Pages, Layers, WireCycles;
    int unsigned Cap, Sinks, Rotates, Centers;
  } attention_unit_config_t;

  typedef struct packed {
    int unsigned Width, Candidates, Cap;
  } sampler_unit_config_t;

  typedef struct packed {
    int unsigned Role, PacketBytes, Values, TokenBytes;
    int unsigned Candidates, HeadShare, Reductions, SumBitsA, SumBitsB, Wires, ConfirmCycles;
  } stage_links_config_t;

  typedef struct packed {
    int unsigned Credits, RetryCycles;
    int unsigned FarStage;  // Die 1's first stage, or 0 if the dies share each layer.
  } pair_config_t;

  typedef struct packed {
    stage_config_t Control;
    tile_unit_config_t Tile;
    vector_unit_config_t Vector;
    attention_unit_config_t Attention;
    sampler_unit_config_t Sampler;  // Only the last stage builds one.
    stage_links_config_t Links;     // All zero in a stage that uses no link.
  } stage_top_config_t;

endpackage
