// Walks the rows of the cache that a token sees, one a cycle, through the page table. Between walks the outputs point
// at the token's own position, for the write. The first walk may start three cycles after the positions show.
module kv_walker
  import isa_pkg::count_t;
  import hardwire_pkg::*;
#(
  parameter  int unsigned Banks        = 3,
  parameter  int unsigned PageRows     = 6,
  parameter  int unsigned Pages        = 4,
  parameter  int unsigned Layers       = 2,
  localparam int unsigned Rows         = Pages * PageRows,
  localparam int unsigned PositionBits = index_bits(Rows * Banks),
  localparam int unsigned AddressBits  = index_bits(Layers * Rows)
) (
  input  logic                          clk_i,
  input  logic [index_bits(Layers)-1:0] layer_i,
  input  logic [PositionBits-1:0]       oldest_i,
  input  logic [PositionBits-1:0]       position_i,

  input  logic                          walk_i,
  output logic                          last_o,

  output count_t                        page_index_o,
  input  count_t                        page_i,

  // Two cycles later.
  output logic [index_bits(Rows)-1:0]   row_o,  // Counts from the walk's start.
  output logic [AddressBits-1:0]        address_o,
  output logic [Banks-1:0]              selected_o
);

  localparam int unsigned PageRowBits = index_bits(PageRows);
  localparam logic [Banks-1:0] AllBanks = '1;

  logic [index_bits(Pages)-1:0] oldest_page, own_page, page_q;
  logic [PageRowBits-1:0] oldest_page_row, own_page_row, page_row_q, looked_up_page_row_q;
  logic [index_bits(Banks)-1:0] oldest_bank, own_bank;
  logic [index_bits(Rows)-1:0] row_q, looked_up_row_q;
  logic walked_q, last_q, page_ends;
  logic [Banks-1:0] visible;

  kv_place #(.Banks(Banks), .PageRows(PageRows), .Pages(Pages)) u_oldest (
    .clk_i, .position_i(oldest_i), .page_o(oldest_page), .page_row_o(oldest_page_row), .bank_o(oldest_bank)
  );
  kv_place #(.Banks(Banks), .PageRows(PageRows), .Pages(Pages)) u_own (
    .clk_i, .position_i, .page_o(own_page), .page_row_o(own_page_row), .bank_o(own_bank)
  );

  assign page_ends = page_row_q == PageRowBits'(PageRows - 1);
  assign last_o = page_q == own_page && page_row_q == own_page_row;
  assign page_index_o = walk_i ? count_t'(page_q) : count_t'(own_page);

  always_ff @(posedge clk_i) begin
    if (walk_i) begin
      if (page_ends) page_q <= page_q + 1'b1;
      page_row_q <= page_ends ? '0 : page_row_q + 1'b1;
      row_q <= row_q + 1'b1;
    end else begin
      page_q <= oldest_page;
      page_row_q <= oldest_page_row;
      row_q <= '0;
    end
  end

  always_comb begin
    visible = AllBanks;
    if (looked_up_row_q == '0) visible &= AllBanks << oldest_bank;
    if (last_q) visible &= ~(AllBanks << 1 << own_bank);
  end

  always_ff @(posedge clk_i) begin
    walked_q <= walk_i;
    last_q <= last_o;
    looked_up_row_q <= row_q;
    looked_up_page_row_q <= page_row_q;

    row_o <= looked_up_row_q;
    address_o <= AddressBits'(32'(layer_i) * Rows + 32'(page_i) * PageRows +
                              (walked_q ? 32'(looked_up_page_row_q) : 32'(own_page_row)));
    selected_o <= walked_q ? visible : Banks'(1) << own_bank;
  end

endmodule
