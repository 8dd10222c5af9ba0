// A collective_unit whose tokens say only whether they sample, since a test cannot drive an unpacked array.
module collective_die
  import isa_pkg::*;
  import hardwire_pkg::*;
  import link_pkg::*;
#(
  parameter int unsigned PacketBytes = 236,
  parameter int unsigned Width       = 32,
  parameter int unsigned WaveTokens  = 2,
  parameter int unsigned Rows        = 2,
  parameter int unsigned Candidates  = 4,
  parameter int unsigned HeadShare   = 50,
  parameter int unsigned Reductions  = 2,
  parameter int unsigned SumBitsA    = 30,
  parameter int unsigned SumBitsB    = 31,
  parameter int unsigned Wires       = 2
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  logic                           rank_i,
  input  logic [WaveTokens-1:0]          present_i,
  input  logic [WaveTokens-1:0]          samples_i,
  input  format_e                        format_i,
  input  logic [Width-1:0]               mask_i,
  input  wide_t [Width-1:0]              row_i,
  input  logic [Width-1:0][WordBits-1:0] sums_i,
  input  logic                           done_i,
  output logic                           take_o,
  output logic                           busy_o,
  input  address_t                       result_i,
  input  tag_t                           tag_i,
  output logic                           done_o,
  output tag_t                           done_tag_o,
  output logic [Width-1:0]               write_mask_o,
  output address_t                       write_address_o,
  output wide_t [Width-1:0]              write_data_o,
  output logic                           valid_o,
  input  logic                           ready_i,
  output piece_t                         piece_o,
  input  logic                           valid_i,
  input  piece_t                         piece_i
);

  token_t tokens[WaveTokens];
  stream_t sent;

  always_comb for (int tag = 0; tag < WaveTokens; tag++) tokens[tag] = '{samples: samples_i[tag], default: '0};
  assign {valid_o, piece_o} = {sent.valid, sent.piece};

  collective_unit #(
    .PacketBytes(PacketBytes), .Width(Width), .WaveTokens(WaveTokens), .Rows(Rows), .Candidates(Candidates),
    .HeadShare(HeadShare), .Reductions(Reductions), .SumBitsA(SumBitsA), .SumBitsB(SumBitsB), .Wires(Wires),
    .ConfirmCycles(0)
  ) u_unit (
    .tokens_i(tokens), .finished_i(1'b0), .in_step_o(), .port_o(sent), .port_i({valid_i, piece_i, ready_i, 1'b0}),
    .test_i('0), .test_o(), .*
  );

endmodule
