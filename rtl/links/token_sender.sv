// Sends the last stage's tokens back to the dispatcher's die: a short header for each, all in one message.
module token_sender
  import isa_pkg::*;
  import link_pkg::*;
#(
  parameter int unsigned PacketBytes = 236,
  parameter int unsigned WaveTokens  = 2
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  token_t                tokens_i[WaveTokens],
  input  logic [WaveTokens-1:0] present_i,
  output logic                  room_o,
  input  logic                  send_i,
  output logic                  valid_o,
  input  logic                  ready_i,
  output piece_t                piece_o
);

  short_header_t [WaveTokens-1:0] headers;
  count_t bits;

  always_comb begin
    bits = '0;
    for (int tag = 0; tag < WaveTokens; tag++) begin
      headers[tag] = short_header_t'(header_of(tokens_i[tag]));
      if (present_i[tag]) bits += count_t'($bits(short_header_t));
    end
  end

  link_outbox #(
    .PacketBytes(PacketBytes), .FieldBits($bits(headers)), .MessageBits($bits(headers)), .Messages(ReturnQueue)
  ) u_outbox (
    .clk_i, .rst_ni, .room_o, .append_i(send_i), .skip_i('0), .bits_i(bits), .field_i(headers), .flush_i(send_i),
    .valid_o, .ready_i, .piece_o
  );

endmodule
