// Sums the experts' outputs by their weights. It steers the readers to each expert's row in turn, so one row of sums is
// enough. That row's result shows four cycles after its last expert's row has arrived.
module vector_combine
  import isa_pkg::*;
  import hardwire_pkg::*;
  import table_pkg::*;
#(
  parameter int unsigned Width  = 32,
  parameter int unsigned Active = 2
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,

  input  logic                   start_i,  // With the five inputs below.
  input  address_t               first_i,
  input  count_t                 values_i,  // In one expert's output: whole rows.
  input  logic                   has_shared_i,
  input  address_t               shared_first_i,
  input  fraction_t [Active-1:0] weights_i,

  output address_t               address_o,  // From the cycle of `start_i`. Each row arrives two cycles later.
  input  logic                   valid_i,
  input  wide_t [Width-1:0]      row_i,

  output logic                   fetch_o,  // The shared experts' output is read from this cycle on.
  output address_t               shared_address_o,
  input  wide_t [Width-1:0]      shared_row_i,

  output logic                   valid_o,
  output wide_t [Width-1:0]      row_o
);

  localparam int unsigned PlaceBits = index_bits(Active);
  localparam int unsigned WeightBits = $bits(fraction_t) + 1;
  localparam int unsigned ProductBits = WideBits + WeightBits;
  localparam int unsigned SumBits = WideBits + 1 + $clog2(Active + 1);  // A weight is below 2.

  // A row's place is its expert's among the token's experts.
  logic [PlaceBits-1:0] place, next_place_q, place_q;
  address_t row_start, row_start_q, next_q;
  count_t values_q;
  fraction_t [Active-1:0] weights_q;
  fraction_t weight_q;
  logic has_shared_q, wraps, first_q, last_q, first, last;

  assign place = start_i ? '0 : next_place_q;
  assign wraps = place == PlaceBits'(Active - 1);
  assign row_start = start_i ? first_i : row_start_q;
  assign address_o = start_i ? first_i : next_q;

  always_ff @(posedge clk_i) begin
    if (start_i) {values_q, has_shared_q, weights_q} <= {values_i, has_shared_i, weights_i};
    next_place_q <= wraps ? '0 : place + 1'b1;
    row_start_q <= wraps ? row_start + address_t'(Width) : row_start;
    next_q <= wraps ? row_start + address_t'(Width) : address_o + (start_i ? values_i : values_q);

    place_q <= place;
    weight_q <= weights_q[place_q];
    first_q <= place_q == '0;
    last_q <= place_q == PlaceBits'(Active - 1);

    if (start_i) shared_address_o <= shared_first_i;
    else if (valid_i && last_q) shared_address_o <= shared_address_o + address_t'(Width);
  end

  valid_line #(.Cycles(2)) u_fetch (.clk_i, .rst_ni, .data_i(start_i && has_shared_i), .data_o(fetch_o));

  logic [Width-1:0][ProductBits-1:0] product;
  logic [Width-1:0][SumBits-1:0] sum_q;
  wide_t [Width-1:0] row_d;

  multiplier #(.Lanes(Width), .BBits(WeightBits)) u_product (
    .clk_i, .a_i(row_i), .b_i({Width{1'b0, weight_q}}), .product_o(product)
  );
  delay_line #(.Cycles(2)) u_first (.clk_i, .data_i(first_q), .data_o(first));
  saturate #(.Lanes(Width), .InBits(SumBits)) u_saturate (.value_i(sum_q), .value_o(row_d));

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Width; i++) begin
      sum_q[i] <= (!first ? sum_q[i] : has_shared_q ? SumBits'(signed'(shared_row_i[i])) : '0) +
          SumBits'(signed'(product[i][ProductBits-1:16])) + SumBits'(product[i][15]);
    end
    row_o <= row_d;
  end

  assign last = valid_i && last_q;

  valid_line #(.Cycles(4)) u_valid (.clk_i, .rst_ni, .data_i(last), .data_o(valid_o));

endmodule
