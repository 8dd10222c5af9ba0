// Keeps the chosen experts' terms as all the terms pass, and divides them by the sum of those that are `summed_i`. The
// weights show with `done_o`, which follows the last terms by nine cycles plus the depth of the adder tree.
module router_weights
  import hardwire_pkg::*;
  import score_pkg::*;
  import table_pkg::*;
#(
  parameter  int unsigned Lanes      = 4,  // A power of two.
  parameter  int unsigned Experts    = 6,
  parameter  int unsigned Active     = 2,
  parameter  bit          Divides    = 1'b1,  // Otherwise a weight is its term, and takes as long.
  localparam int unsigned ExpertBits = index_bits(Experts),
  localparam int unsigned BeatBits   = index_bits(ceil_div(Experts, Lanes))
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  logic                              clear_i,
  input  logic [Active-1:0][ExpertBits-1:0] experts_i,
  input  logic                              valid_i,
  input  logic                              last_i,
  input  logic [BeatBits-1:0]               beat_i,
  input  logic [Lanes-1:0]                  summed_i,
  input  logic [Lanes-1:0][TermBits-1:0]    terms_i,
  output logic                              done_o,
  output fraction_t [Active-1:0]            weights_o
);

  localparam int unsigned CycleLevels = 2;
  localparam int unsigned TreeCycles = ceil_div($clog2(Lanes), CycleLevels);
  localparam int unsigned TotalBits = TermBits + $clog2(Experts);
  localparam int unsigned LengthBits = $clog2(TotalBits + 1);
  localparam int unsigned ReciprocalBits = $bits(fraction_t) + 1;
  localparam int unsigned ProductBits = TermBits + 1 + ReciprocalBits;

  logic [Active-1:0][TermBits:0] own_q;  // With a sign, for the multiplier.
  logic [Lanes-1:0][TermBits-1:0] summed_q;
  logic [TermBits+$clog2(Lanes)-1:0] beat_sum;
  logic adding;
  logic [TotalBits-1:0] total_q;
  logic [LengthBits-1:0] length, length_q, shift_q;
  fraction_t argument_q, reciprocal;
  logic [Active-1:0][ProductBits-1:0] products, rounded;

  fold_tree #(.Terms(Lanes), .Bits(TermBits), .Signed(1'b0), .CycleLevels(CycleLevels)) u_sum (
    .clk_i, .terms_i(summed_q), .result_o(beat_sum)
  );
  valid_line #(.Cycles(1 + TreeCycles)) u_adding (.clk_i, .rst_ni, .data_i(valid_i), .data_o(adding));
  bit_length #(.Bits(TotalBits)) u_length (.value_i(total_q | TotalBits'(1)), .length_o(length));
  function_table #(.Kind(TableReciprocal)) u_reciprocal (.clk_i, .argument_i(argument_q), .value_o(reciprocal));
  multiplier #(.Lanes(Active), .ABits(TermBits + 1), .BBits(ReciprocalBits)) u_divide (
    .clk_i, .a_i(own_q), .b_i({Active{1'b0, reciprocal}}), .product_o(products)
  );
  round_shift #(.Lanes(Active), .Bits(ProductBits), .ShiftBits(LengthBits)) u_round (
    .value_i(products), .shift_i({Active{shift_q}}), .value_o(rounded)
  );

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Lanes; i++) summed_q[i] <= summed_i[i] ? terms_i[i] : '0;
    if (clear_i) total_q <= '0;
    else if (adding) total_q <= total_q + TotalBits'(beat_sum);
    length_q <= length;
    shift_q <= length_q - 1'b1;
    argument_q <= fraction_t'({total_q, 16'b0} >> length_q);

    for (int i = 0; i < Active; i++) begin
      if (valid_i && beat_i == BeatBits'(32'(experts_i[i]) / Lanes)) begin
        own_q[i] <= {1'b0, terms_i[32'(experts_i[i])%Lanes]};
      end
      weights_o[i] <= Divides ? fraction_t'(rounded[i]) : fraction_t'(own_q[i]);
    end
  end

  valid_line #(.Cycles(TreeCycles + 9)) u_done (.clk_i, .rst_ni, .data_i(last_i), .data_o(done_o));

endmodule
