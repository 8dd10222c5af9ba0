// Streams a vector out of the wide store, with zeros beyond its end. Addresses the first row in the cycle of `start_i`,
// and shows it two cycles later.
module vector_reader
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Width = 32
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  logic              start_i,
  input  address_t          first_i,
  input  count_t            values_i,
  output logic              reading_o,  // address_o lies within the vector.
  output address_t          address_o,
  input  wide_t [Width-1:0] data_i,
  output logic              valid_o,
  output wide_t [Width-1:0] row_o
);

  logic arriving_q, last;
  logic [Width-1:0] mask;
  address_t next_q;

  vector_cursor #(.Width(Width)) u_cursor (
    .clk_i, .start_i, .values_i, .advance_i(arriving_q), .mask_o(mask), .last_o(last)
  );

  assign reading_o = start_i || (arriving_q && !last);
  assign address_o = start_i ? first_i : next_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {arriving_q, valid_o} <= '0;
    end else begin
      {arriving_q, valid_o} <= {reading_o, arriving_q};
      assert (!start_i || first_i % address_t'(Width) == '0) else $error("an operand does not start on a row");
    end
  end

  always_ff @(posedge clk_i) begin
    if (reading_o) next_q <= address_o + address_t'(Width);
    if (arriving_q) for (int i = 0; i < Width; i++) row_o[i] <= mask[i] ? data_i[i] : '0;
  end

endmodule
