// The experts that each token of a wave was last routed to, and their weights. A write shows in the next cycle.
module route_table
  import isa_pkg::*;
  import hardwire_pkg::*;
  import table_pkg::*;
#(
  parameter  int unsigned WaveTokens = 2,
  parameter  int unsigned Experts    = 6,
  parameter  int unsigned Active     = 2,
  localparam int unsigned ExpertBits = index_bits(Experts)
) (
  input  logic                              clk_i,

  input  logic                              write_i,
  input  tag_t                              write_tag_i,
  input  logic [Active-1:0][ExpertBits-1:0] experts_i,
  input  fraction_t [Active-1:0]            weights_i,

  input  tag_t                              experts_tag_i,
  output logic [Active-1:0][ExpertBits-1:0] experts_o,
  input  tag_t                              weights_tag_i,
  output fraction_t [Active-1:0]            weights_o
);

  localparam int unsigned TagBits = index_bits(WaveTokens);

  logic [Active-1:0][ExpertBits-1:0] experts_q[WaveTokens];
  fraction_t [Active-1:0] weights_q[WaveTokens];
  logic unused_tag_bits;

  always_ff @(posedge clk_i) begin
    if (write_i) begin
      experts_q[TagBits'(write_tag_i)] <= experts_i;
      weights_q[TagBits'(write_tag_i)] <= weights_i;
    end
  end

  assign experts_o = experts_q[TagBits'(experts_tag_i)];
  assign weights_o = weights_q[TagBits'(weights_tag_i)];
  assign unused_tag_bits = ^{write_tag_i, experts_tag_i, weights_tag_i};

endmodule
