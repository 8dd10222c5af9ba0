// Chooses a token's experts, and gives each a weight. The logits pass through the lanes once to rank the groups, if any
// are dropped, once into the sorters, and once more for the terms of the weights.
// models/timing/group_timing.cpp counts the cycles.
module vector_router
  import isa_pkg::*;
  import hardwire_pkg::*;
  import score_pkg::*;
  import table_pkg::*;
#(
  parameter  int unsigned Stage      = 0,
  parameter  int unsigned Width      = 32,
  parameter  int unsigned Experts    = 6,
  parameter  int unsigned Active     = 2,
  parameter  int unsigned Sigmoid    = 0,
  parameter  int unsigned Normalize  = 1,
  parameter  int unsigned Groups     = 1,
  parameter  int unsigned KeptGroups = 1,
  parameter  int unsigned Biases     = 0,  // How many routers' biases the ROM holds. Only with Sigmoid.
  localparam int unsigned ExpertBits = index_bits(Experts)
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  logic                              start_i,
  input  logic [index_bits(Biases)-1:0]     bias_i,  // With `start_i`.
  input  logic                              valid_i,  // The rows of logits, from two cycles after `start_i`.
  input  wide_t [Width-1:0]                 row_i,
  output logic                              done_o,
  output logic [Active-1:0][ExpertBits-1:0] experts_o,
  output fraction_t [Active-1:0]            weights_o
);

  localparam int unsigned MaxLanes = 16;
  localparam int unsigned Lanes = smaller(MaxLanes, 2 ** $clog2(Experts));
  localparam int unsigned Beats = ceil_div(Experts, Lanes);
  localparam int unsigned BeatBits = index_bits(Beats);
  localparam int unsigned RowBits = index_bits(ceil_div(Experts, Width));
  localparam bit DropsGroups = KeptGroups < Groups;

  // From a beat's turn to its keys, and to its terms.
  localparam int unsigned KeyCycles = Sigmoid != 0 ? 5 : 1;
  localparam int unsigned TermCycles = Sigmoid != 0 ? 4 : 8;

  typedef enum logic [1:0] {Grouping, Choosing, Weighing} pass_e;

  // A bit for each expert, and zeros up to the end of the last beat.
  typedef logic [Beats-1:0][Lanes-1:0] set_t;
  localparam set_t All = set_t'({Experts{1'b1}});

  pass_e pass_q;
  logic arrived, grouped, sorted, passing_q, last;
  logic [RowBits-1:0] row_q;
  logic [BeatBits-1:0] beat_q;
  wide_t [Beats*Lanes-1:0] logits_q;
  wide_t [Lanes-1:0] lanes_q;

  valid_line #(.Cycles(2)) u_arrived (.clk_i, .rst_ni, .data_i(start_i), .data_o(arrived));

  assign last = passing_q && beat_q == BeatBits'(Beats - 1);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) passing_q <= 1'b0;
    else passing_q <= arrived || grouped || sorted || (passing_q && !last);
  end

  always_ff @(posedge clk_i) begin
    if (arrived) pass_q <= DropsGroups ? Grouping : Choosing;
    else if (grouped) pass_q <= Choosing;
    else if (sorted) pass_q <= Weighing;
    beat_q <= passing_q && !last ? beat_q + 1'b1 : '0;

    row_q <= valid_i ? row_q + 1'b1 : '0;
    for (int i = 0; i < Beats * Lanes; i++) if (valid_i && row_q == RowBits'(i / Width)) logits_q[i] <= row_i[i%Width];
    lanes_q <= logits_q[beat_q*Lanes+:Lanes];
  end

  logic key_valid, last_keys, term_valid, last_terms;
  logic [BeatBits-1:0] key_beat, term_beat;
  wide_t [Lanes-1:0] keys;
  logic [Lanes-1:0][TermBits-1:0] terms;

  valid_line #(.Bits(2), .Cycles(KeyCycles)) u_key_valid (
    .clk_i, .rst_ni, .data_i(pass_q != Weighing ? {passing_q, last} : '0), .data_o({key_valid, last_keys})
  );
  valid_line #(.Bits(2), .Cycles(TermCycles)) u_term_valid (
    .clk_i, .rst_ni, .data_i(pass_q == Weighing ? {passing_q, last} : '0), .data_o({term_valid, last_terms})
  );
  delay_line #(.Bits(BeatBits), .Cycles(KeyCycles)) u_key_beat (.clk_i, .data_i(beat_q), .data_o(key_beat));
  delay_line #(.Bits(BeatBits), .Cycles(TermCycles)) u_term_beat (.clk_i, .data_i(beat_q), .data_o(term_beat));

  set_t eligible, chosen_q;
  logic winner_valid;
  logic [index_bits(Active)-1:0] rank;
  wide_t winning_key;
  logic [ExpertBits-1:0] winner;

  if (Sigmoid != 0) begin : gen_sigmoid
    fraction_t [Lanes-1:0] scores;
    logic unused_key;

    router_sigmoids #(.Stage(Stage), .Lanes(Lanes), .Beats(Beats), .Biases(Biases)) u_sigmoids (
      .clk_i, .start_i, .bias_i, .beat_i(beat_q), .logits_i(lanes_q), .scores_o(scores), .keys_o(keys)
    );

    always_comb for (int i = 0; i < Lanes; i++) terms[i] = TermBits'(scores[i]);
    assign unused_key = ^winning_key;
  end else begin : gen_softmax
    // A key is its logit, so the first winner has the highest logit of all.
    wide_t best_q;
    logic [Lanes-1:0][WideBits:0] gaps_q;
    logic unused_bias;

    always_ff @(posedge clk_i) begin
      if (winner_valid && rank == '0) best_q <= winning_key;
      for (int i = 0; i < Lanes; i++) gaps_q[i] <= (WideBits + 1)'(signed'(lanes_q[i])) - (WideBits + 1)'(best_q);
    end

    softmax_terms #(.Lanes(Lanes)) u_terms (.clk_i, .slope_i(log2_e()), .gaps_i(gaps_q), .terms_o(terms));

    assign keys = lanes_q;
    assign unused_bias = ^bias_i;
  end

  if (DropsGroups) begin : gen_groups
    logic [Groups-1:0] kept;

    router_groups #(.Lanes(Lanes), .Experts(Experts), .Groups(Groups), .Kept(KeptGroups), .BestTwo(Sigmoid)) u_groups (
      .clk_i, .rst_ni, .valid_i(key_valid && pass_q == Grouping), .last_i(last_keys && pass_q == Grouping),
      .beat_i(key_beat), .keys_i(keys), .done_o(grouped), .kept_o(kept)
    );

    always_comb begin
      eligible = '0;
      for (int i = 0; i < Experts; i++) eligible[i/Lanes][i%Lanes] = kept[i/(Experts/Groups)];
    end
  end else begin : gen_no_groups
    assign grouped = 1'b0;
    assign eligible = All;
  end

  top_logits #(.Sorters(Lanes), .Candidates(Active), .IdBits(ExpertBits)) u_top (
    .clk_i, .rst_ni, .clear_i(arrived), .valid_i(key_valid && pass_q == Choosing ? eligible[key_beat] : '0),
    .logits_i(keys), .id_i(ExpertBits'(key_beat * Lanes)), .last_i(last_keys && pass_q == Choosing),
    .valid_o(winner_valid), .rank_o(rank), .logit_o(winning_key), .id_o(winner), .last_o(sorted)
  );

  always_ff @(posedge clk_i) begin
    if (winner_valid) experts_o[rank] <= winner;
    if (arrived) chosen_q <= '0;
    else if (winner_valid) chosen_q <= chosen_q | set_t'(1) << winner;
  end

  router_weights #(
    .Lanes(Lanes), .Experts(Experts), .Active(Active), .Divides(Sigmoid == 0 || Normalize != 0)
  ) u_weights (
    .clk_i, .rst_ni, .clear_i(arrived), .experts_i(experts_o), .valid_i(term_valid), .last_i(last_terms),
    .beat_i(term_beat), .summed_i(Normalize != 0 ? chosen_q[term_beat] : All[term_beat]), .terms_i(terms),
    .done_o, .weights_o
  );

endmodule
