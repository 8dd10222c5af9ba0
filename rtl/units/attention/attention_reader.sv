// Reads the beats of a key, a value and a query, from the cycle after `start_i`, and rotates the key and the query. A
// beat shows one cycle after its address, and with Rotates hadamard_cycles after that.
module attention_reader
  import isa_pkg::*;
  import attention_pkg::*;
  import hardwire_pkg::*;
#(
  parameter  int unsigned Stage       = 0,
  parameter  int unsigned Width       = 32,
  parameter  int unsigned HeadDim     = 4,
  parameter  int unsigned BeatHeads   = 2,
  parameter  int unsigned KvBeatHeads = 1,
  parameter  int unsigned QueryBeats  = 3,
  parameter  int unsigned KvBeats     = 2,
  parameter  int unsigned Layers      = 2,
  parameter  int unsigned Rotates     = 1,
  parameter  int unsigned Centers     = 1,
  localparam int unsigned Lanes       = BeatHeads * HeadDim
) (
  input  logic                          clk_i,
  input  logic                          rst_ni,
  input  logic                          start_i,
  input  address_t [Operands-1:0]       operands_i,  // These two hold from the cycle after `start_i`.
  input  logic [index_bits(Layers)-1:0] layer_i,
  output address_t                      address_o,
  input  wide_t [Lanes-1:0]             data_i,
  output wide_t [Lanes-1:0]             values_o
);

  localparam int unsigned BeatBits = index_bits(QueryBeats);

  logic key_q, value_q, query_q, ends;
  logic [BeatBits-1:0] beat_q;

  assign ends = beat_q == BeatBits'((query_q ? QueryBeats : KvBeats) - 1);
  assign address_o = (key_q ? operands_i[1] : value_q ? operands_i[2] : operands_i[0]) +
      address_t'(beat_q) * address_t'(Width);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {key_q, value_q, query_q} <= '0;
      beat_q <= '0;
    end else if (start_i || key_q || value_q || query_q) begin
      if (start_i || ends) {key_q, value_q, query_q} <= {start_i, key_q, value_q};
      beat_q <= start_i || ends ? '0 : beat_q + 1'b1;
    end
  end

  if (Rotates != 0) begin : gen_rotation
    localparam int unsigned Cycles = hadamard_cycles(HeadDim);
    localparam int unsigned KvLanes = KvBeatHeads * HeadDim;

    logic is_key, is_value;
    wide_t [KvLanes-1:0] offsets, waited;
    wide_t [Lanes-1:0] rotated;

    if (Centers != 0) begin : gen_offsets
      typedef logic [index_bits(Layers*KvBeats)-1:0] word_t;

      logic read;
      word_t word;

      delay_line #(.Bits(1 + $bits(word)), .Cycles(Cycles - 2)) u_word (
        .clk_i, .data_i({key_q, word_t'(layer_i * KvBeats) + word_t'(beat_q)}), .data_o({read, word})
      );
      key_offsets #(.Stage(Stage), .Lanes(KvLanes), .Words(Layers * KvBeats)) u_offsets (
        .clk_i, .read_i(read), .word_i(word), .offsets_o(offsets)
      );
    end else begin : gen_no_offsets
      logic unused_layer;
      assign unused_layer = ^layer_i;
      assign offsets = (KvLanes * WideBits)'(0);
    end

    delay_line #(.Cycles(Cycles)) u_is_key (.clk_i, .data_i(key_q), .data_o(is_key));
    delay_line #(.Cycles(Cycles + 1)) u_is_value (.clk_i, .data_i(value_q), .data_o(is_value));
    delay_line #(.Bits($bits(waited)), .Cycles(Cycles)) u_value (.clk_i, .data_i(data_i[KvLanes-1:0]), .data_o(waited));

    attention_hadamard #(.HeadDim(HeadDim), .Heads(BeatHeads)) u_hadamard (
      .clk_i, .values_i(data_i), .key_i(is_key), .offsets_i((Lanes * WideBits)'(offsets)), .values_o(rotated)
    );

    always_comb begin
      values_o = rotated;
      if (is_value) values_o[KvLanes-1:0] = waited;
    end
  end else begin : gen_no_rotation
    logic unused_layer;
    assign unused_layer = ^layer_i;
    assign values_o = data_i;
  end

endmodule
