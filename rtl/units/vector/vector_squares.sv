// A norm's first pass: epsilon plus the sum of squares, of each head in a row or of a whole vector. Rows arrive
// without gaps. Totals show three cycles after their last row, plus the depth of the adder trees on their way.
module vector_squares
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Width = 32,
  parameter int unsigned HeadDim = 8,
  parameter int unsigned Totals = 4,  // Width / HeadDim, or 1 if heads are never normed.
  parameter int unsigned TotalBits = 77
) (
  input  logic                             clk_i,
  input  logic                             rst_ni,
  input  logic                             by_head_i,
  input  logic [EpsilonBits-1:0]           epsilon_i,
  input  logic                             valid_i,
  input  wide_t [Width-1:0]                row_i,
  output logic                             first_o,  // The first row's heads' totals are out, or the vector's is.
  output logic [Totals-1:0][TotalBits-1:0] totals_o  // A whole vector's total fills every lane, and stays.
);

  localparam int unsigned Heads = Width / HeadDim;
  localparam int unsigned SquareBits = 2 * (WideBits - 1);
  localparam int unsigned HeadBits = SquareBits + $clog2(HeadDim);
  localparam int unsigned RowBits = SquareBits + $clog2(Width);
  localparam int unsigned CycleLevels = 2;
  localparam int unsigned HeadCycles = 2 + ceil_div($clog2(HeadDim), CycleLevels);
  localparam int unsigned RowCycles = ceil_div($clog2(Heads), CycleLevels);

  logic [Width-1:0][2*WideBits-1:0] products;
  logic [HeadDim-1:0][Heads-1:0][SquareBits-1:0] squares;
  logic [Heads-1:0][HeadBits-1:0] head_sums;
  logic [RowBits-1:0] row_sum;
  logic heads_valid, row_valid, adding;
  logic [1:0] added_q;

  multiplier #(.Lanes(Width), .BBits(WideBits)) u_square (.clk_i, .a_i(row_i), .b_i(row_i), .product_o(products));

  always_comb for (int i = 0; i < Width; i++) squares[i%HeadDim][i/HeadDim] = SquareBits'(products[i]);

  fold_tree #(.Terms(HeadDim), .Lanes(Heads), .Bits(SquareBits), .Signed(1'b0), .CycleLevels(CycleLevels)) u_heads (
    .clk_i, .terms_i(squares), .result_o(head_sums)
  );
  fold_tree #(.Terms(Heads), .Bits(HeadBits), .Signed(1'b0), .CycleLevels(CycleLevels)) u_row (
    .clk_i, .terms_i(head_sums), .result_o(row_sum)
  );
  valid_line #(.Cycles(HeadCycles)) u_heads_valid (.clk_i, .rst_ni, .data_i(valid_i), .data_o(heads_valid));
  valid_line #(.Cycles(RowCycles)) u_row_valid (.clk_i, .rst_ni, .data_i(heads_valid), .data_o(row_valid));

  assign adding = by_head_i ? heads_valid : row_valid;
  assign first_o = added_q[0] && !(by_head_i ? added_q[1] : adding);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) added_q <= '0;
    else added_q <= {added_q[0], adding};
  end

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Totals; i++) begin
      if (adding) begin
        totals_o[i] <= (added_q[0] && !by_head_i ? totals_o[i] : TotalBits'(epsilon_i)) +
                       (by_head_i ? TotalBits'(head_sums[i]) : TotalBits'(row_sum));
      end
    end
  end

endmodule
