// Limit * tanh(x / Limit) of a signed value in each lane. Takes values every cycle; results show cap_cycles(Limit)
// later. A Limit of 0 is no cap, and a wire.
module soft_cap
  import table_pkg::*;
#(
  parameter int unsigned Lanes = 1,
  parameter int unsigned Bits  = 32,
  parameter int unsigned Limit = 295464  // With as many fraction bits as the values.
) (
  // verilator lint_off UNUSEDSIGNAL
  input  logic                       clk_i,  // A wire needs no clock.
  // verilator lint_on UNUSEDSIGNAL
  input  logic [Lanes-1:0][Bits-1:0] value_i,
  output logic [Lanes-1:0][Bits-1:0] value_o
);

  if (Limit == 0) begin : gen_wire
    assign value_o = value_i;
  end else begin : gen_cap
    // The table spans magnitudes up to four times the limit. The multipliers take signed operands.
    localparam logic [63:0] Inverse = (64'd1 << 46) / 64'(Limit);
    localparam int unsigned LimitBits = $clog2(Limit + 1) + 1;
    localparam int unsigned SpanBits = LimitBits + 2;
    localparam int unsigned InverseBits = $clog2(Inverse + 1) + 1;
    localparam int unsigned TanhBits = $bits(fraction_t) + 1;

    logic [Lanes-1:0][SpanBits-1:0] magnitude_q;
    logic [Lanes-1:0][InverseBits+SpanBits-1:0] ratio;
    fraction_t [Lanes-1:0] argument, of_magnitude;
    logic [Lanes-1:0][TanhBits-1:0] tanh;
    logic [Lanes-1:0][LimitBits+TanhBits-1:0] product;
    logic [Lanes-1:0] negative_d, negative;

    function automatic logic [SpanBits-1:0] within_span(logic [Bits-1:0] value);
      logic [Bits-1:0] magnitude = value[Bits-1] ? -value : value;
      return magnitude < Bits'(4 * Limit) ? SpanBits'(magnitude) : SpanBits'(4 * Limit);
    endfunction

    // Rounds and negates in one adder.
    function automatic logic [Bits-1:0] with_sign(logic [LimitBits+TanhBits-1:0] exact, logic sign);
      return (Bits'(exact >> 16) ^ {Bits{sign}}) + Bits'(exact[15] != sign);
    endfunction

    always_comb begin
      for (int i = 0; i < Lanes; i++) begin
        negative_d[i] = value_i[i][Bits-1];
        argument[i] = fraction_t'(ratio[i] >> 32) + fraction_t'(ratio[i][31]);
        tanh[i] = {1'b0, of_magnitude[i]};
      end
    end

    multiplier #(.Lanes(Lanes), .ABits(SpanBits), .BBits(InverseBits)) u_ratio (
      .clk_i, .a_i(magnitude_q), .b_i({Lanes{InverseBits'(Inverse)}}), .product_o(ratio)
    );
    function_table #(.Kind(TableTanh), .Lanes(Lanes)) u_table (.clk_i, .argument_i(argument), .value_o(of_magnitude));
    multiplier #(.Lanes(Lanes), .ABits(LimitBits), .BBits(TanhBits)) u_product (
      .clk_i, .a_i({Lanes{LimitBits'(Limit)}}), .b_i(tanh), .product_o(product)
    );
    delay_line #(.Bits(Lanes), .Cycles(score_pkg::cap_cycles(Limit) - 1)) u_negative (
      .clk_i, .data_i(negative_d), .data_o(negative)
    );

    always_ff @(posedge clk_i) begin
      for (int i = 0; i < Lanes; i++) begin
        magnitude_q[i] <= within_span(value_i[i]);
        value_o[i] <= with_sign(product[i], negative[i]);
      end
    end
  end

endmodule
