// Splits a position into its page, row and bank. The page shows one cycle later, and the row and bank two cycles later.
module kv_place
  import hardwire_pkg::*;
#(
  parameter  int unsigned Banks        = 3,
  parameter  int unsigned PageRows     = 6,
  parameter  int unsigned Pages        = 4,
  localparam int unsigned PositionBits = index_bits(Pages * PageRows * Banks),
  localparam int unsigned PageBits     = index_bits(Pages),
  localparam int unsigned PageRowBits  = index_bits(PageRows),
  localparam int unsigned BankBits     = index_bits(Banks)
) (
  input  logic                    clk_i,
  input  logic [PositionBits-1:0] position_i,  // Held until the results show.
  output logic [PageBits-1:0]     page_o,
  output logic [PageRowBits-1:0]  page_row_o,
  output logic [BankBits-1:0]     bank_o
);

  // A remainder needs only its own width of the row's low bits.
  localparam int unsigned RowBits = PageRowBits > BankBits ? PageRowBits : BankBits;

  logic [RowBits-1:0] row_q;

  // Multiplies by the constant divisor's reciprocal, rounded up at a precision that is exact for every position.
  function automatic logic [63:0] quotient(logic [PositionBits-1:0] position, int unsigned divisor);
    int unsigned shift = PositionBits + $clog2(divisor);
    return 64'(position) * (((64'd1 << shift) - 1) / 64'(divisor) + 1) >> shift;
  endfunction

  always_ff @(posedge clk_i) begin
    page_o <= PageBits'(quotient(position_i, PageRows * Banks));
    row_q <= RowBits'(quotient(position_i, Banks));
    page_row_o <= PageRowBits'(32'(row_q) - 32'(page_o) * PageRows);
    bank_o <= BankBits'(32'(position_i) - 32'(row_q) * Banks);
  end

endmodule
