// A wave_sender and a token_sender, each joined to its wave_receiver by a wire that moves a piece while `ready_i`.
module wave_links
  import isa_pkg::*;
  import hardwire_pkg::*;
  import chip_pkg::*;
  import link_pkg::*;
#(
  parameter int unsigned PacketBytes = 236,
  parameter int unsigned Width       = 32,
  parameter int unsigned WaveTokens  = 2,
  parameter int unsigned Values      = 40,
  parameter int unsigned TokenBytes  = 207
) (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  input  token_t [WaveTokens-1:0] tokens_i,
  input  logic [WaveTokens-1:0]   present_i,
  input  logic                    ready_i,

  input  logic                    write_i,
  input  wide_t [Width-1:0]       row_i,
  input  logic                    sending_i,
  input  logic                    arrived_i,
  output logic                    waiting_o,
  output logic                    wave_valid_o,
  output piece_t                  wave_piece_o,
  output link_t                   wave_o,
  output wide_t [Width-1:0]       row_o,

  input  logic                    return_i,
  output logic                    room_o,
  output link_t                   returned_o
);

  token_t tokens[WaveTokens];
  logic wave_ready, return_valid, return_ready;
  piece_t return_piece;

  always_comb for (int tag = 0; tag < WaveTokens; tag++) tokens[tag] = tokens_i[tag];

  wave_sender #(
    .PacketBytes(PacketBytes), .Width(Width), .WaveTokens(WaveTokens), .Values(Values), .TokenBytes(TokenBytes)
  ) u_wave_sender (.tokens_i(tokens), .valid_o(wave_valid_o), .ready_i(ready_i && wave_ready), .piece_o(wave_piece_o), .*);
  wave_receiver #(
    .PacketBytes(PacketBytes), .Width(Width), .WaveTokens(WaveTokens), .Rows(ceil_div(Values, Width)),
    .TokenBytes(TokenBytes)
  ) u_wave_receiver (.valid_i(ready_i && wave_valid_o), .ready_o(wave_ready), .piece_i(wave_piece_o), .link_o(wave_o), .*);

  token_sender #(.PacketBytes(PacketBytes), .WaveTokens(WaveTokens)) u_token_sender (
    .tokens_i(tokens), .send_i(return_i), .valid_o(return_valid), .ready_i(ready_i && return_ready),
    .piece_o(return_piece), .*
  );
  wave_receiver #(
    .PacketBytes(PacketBytes), .Width(Width), .WaveTokens(WaveTokens), .Rows(1), .TokenBytes(4), .Messages(ReturnQueue)
  ) u_token_receiver (
    .valid_i(ready_i && return_valid), .ready_o(return_ready), .piece_i(return_piece), .link_o(returned_o), .row_o(), .*
  );

endmodule
