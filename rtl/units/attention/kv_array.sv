// The banks, the trees that join them, and the registers on the wires to and from them. The maxima go back out by
// themselves. A beat's denominators show 2 * WireCycles + clog2(Banks) after `beat_i` names it, and its numerators
// sink_cycles + ReciprocalCycles later.
module kv_array
  import isa_pkg::QueryBits;
  import attention_pkg::*;
  import hardwire_pkg::*;
  import score_pkg::*;
#(
  parameter  int unsigned HeadDim         = 8,
  parameter  int unsigned QueryHeads      = 4,
  parameter  int unsigned KvHeads         = 2,
  parameter  int unsigned BeatHeads       = 2,
  parameter  int unsigned KvBits          = 8,
  parameter  int unsigned Banks           = 3,
  parameter  int unsigned Rows            = 16,
  parameter  int unsigned Layers          = 2,
  parameter  int unsigned Cap             = 0,
  parameter  int unsigned Sinks           = 0,
  parameter  int unsigned WireCycles      = 1,
  localparam int unsigned Lanes           = BeatHeads * HeadDim,
  localparam int unsigned BeatBits        = index_bits(ceil_div(QueryHeads, BeatHeads)),
  localparam int unsigned RowBits         = index_bits(Rows),
  localparam int unsigned AddressBits     = index_bits(Layers * Rows),
  localparam int unsigned ExponentBits    = exponent_bits(KvBits),
  localparam int unsigned NumeratorBits   = WeightBits + KvBits + $clog2(Rows) + $clog2(Banks),
  localparam int unsigned DenominatorBits = TermBits + $clog2(Rows) + $clog2(Banks)
) (
  input  logic                                      clk_i,
  input  logic                                      rst_ni,

  input  bank_step_t                                     step_i,
  input  logic [Banks-1:0]                          selected_i,
  input  logic [AddressBits-1:0]                    address_i,
  input  logic [RowBits-1:0]                        row_i,
  input  logic [BeatBits-1:0]                       beat_i,
  input  logic [Lanes-1:0][QueryBits-1:0]           mantissas_i,
  input  logic [BeatHeads-1:0][ExponentBits-1:0]    exponents_i,

  output tops_t [QueryHeads-1:0]                    tops_o,
  output logic [BeatHeads-1:0][DenominatorBits-1:0] denominators_o,
  output logic [Lanes-1:0][NumeratorBits-1:0]       numerators_o
);

  localparam int unsigned BankNumeratorBits = NumeratorBits - $clog2(Banks);
  localparam int unsigned BankDenominatorBits = DenominatorBits - $clog2(Banks);

  bank_step_t step;
  logic [Banks-1:0] selected;
  logic [AddressBits-1:0] address;
  logic [RowBits-1:0] row;
  logic [BeatBits-1:0] beat;
  logic [Lanes-1:0][QueryBits-1:0] mantissas;
  logic [BeatHeads-1:0][ExponentBits-1:0] exponents;

  tops_t [Banks-1:0][QueryHeads-1:0] bank_tops;
  tops_t [QueryHeads-1:0] tops, returned_tops;
  logic [Banks-1:0][BeatHeads-1:0][BankDenominatorBits-1:0] bank_denominators;
  logic [BeatHeads-1:0][DenominatorBits-1:0] denominators;
  logic [Banks-1:0][Lanes-1:0][BankNumeratorBits-1:0] bank_numerators;
  logic [Lanes-1:0][NumeratorBits-1:0] numerators;

  valid_line #(.Bits($bits(bank_step_t)), .Cycles(WireCycles)) u_step_out (
    .clk_i, .rst_ni, .data_i(step_i), .data_o(step)
  );
  delay_line #(.Bits(Banks + AddressBits + RowBits + BeatBits), .Cycles(WireCycles)) u_place_out (
    .clk_i, .data_i({selected_i, address_i, row_i, beat_i}), .data_o({selected, address, row, beat})
  );
  delay_line #(.Bits($bits(mantissas)), .Cycles(WireCycles)) u_mantissas_out (
    .clk_i, .data_i(mantissas_i), .data_o(mantissas)
  );
  delay_line #(.Bits($bits(exponents)), .Cycles(WireCycles)) u_exponents_out (
    .clk_i, .data_i(exponents_i), .data_o(exponents)
  );
  delay_line #(.Bits($bits(tops)), .Cycles(WireCycles)) u_tops_out (.clk_i, .data_i(tops_o), .data_o(returned_tops));

  for (genvar bank = 0; bank < Banks; bank++) begin : gen_bank
    kv_bank #(
      .HeadDim(HeadDim), .QueryHeads(QueryHeads), .KvHeads(KvHeads), .BeatHeads(BeatHeads), .KvBits(KvBits),
      .Rows(Rows), .Layers(Layers), .Cap(Cap), .Sinks(Sinks)
    ) u_bank (
      .clk_i, .rst_ni, .step_i(step), .selected_i(selected[bank]), .address_i(address), .row_i(row), .beat_i(beat),
      .mantissas_i(mantissas), .exponents_i(exponents), .tops_o(bank_tops[bank]), .tops_i(returned_tops),
      .denominators_o(bank_denominators[bank]), .numerators_o(bank_numerators[bank])
    );
  end

  fold_tree #(.Terms(Banks), .Lanes(2 * QueryHeads), .Bits(TopBits), .Maximum(1'b1)) u_tops (
    .clk_i, .terms_i(bank_tops), .result_o(tops)
  );
  fold_tree #(.Terms(Banks), .Lanes(BeatHeads), .Bits(BankDenominatorBits), .Signed(1'b0)) u_denominators (
    .clk_i, .terms_i(bank_denominators), .result_o(denominators)
  );
  fold_tree #(.Terms(Banks), .Lanes(Lanes), .Bits(BankNumeratorBits)) u_numerators (
    .clk_i, .terms_i(bank_numerators), .result_o(numerators)
  );

  delay_line #(.Bits($bits(tops)), .Cycles(WireCycles)) u_tops_in (.clk_i, .data_i(tops), .data_o(tops_o));
  delay_line #(.Bits($bits(denominators)), .Cycles(WireCycles)) u_denominators_in (
    .clk_i, .data_i(denominators), .data_o(denominators_o)
  );
  delay_line #(.Bits($bits(numerators)), .Cycles(WireCycles)) u_numerators_in (
    .clk_i, .data_i(numerators), .data_o(numerators_o)
  );

endmodule
