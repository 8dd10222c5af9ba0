// What crosses a link between two dies. docs/rtl-links.md describes the protocol.
// verilator lint_off UNUSEDPARAM
package link_pkg;
  import isa_pkg::*;
  import hardwire_pkg::*;
  import chip_pkg::*;

  localparam int unsigned PayloadBits = 2048;

  // One packet's part of a message. The payload is zero beyond `bytes`, and those zeros are not sent.
  typedef struct packed {
    logic last;
    logic [14:0] bytes;
    logic [PayloadBits-1:0] payload;
  } piece_t;

  typedef logic [15:0] number_t;  // A sequence number.

  typedef struct packed {
    logic [31:0] crc;
    number_t number;
    piece_t piece;
  } packet_t;

  // From a port's receiver to the far port's sender.
  typedef struct packed {
    logic credit;       // A packet has left the receive buffer.
    logic refusal;      // A packet has failed its CRC.
    number_t expected;  // The next packet that the receiver will accept.
  } feedback_t;

  // What crosses beside the packets, in every cycle, and is never damaged.
  typedef struct packed {
    feedback_t feedback;
    logic arrived;  // A message has arrived whole.
    logic busy;     // The die's first stage cannot take a wave.
    page_write_t page_write;
    rom_test_t test;
  } sideband_t;

  // Between a stage and its die's port, the same in each direction. `ready` is for the pieces that come the other way.
  typedef struct packed {
    logic valid;
    piece_t piece;
    logic ready;
    logic arrived;
  } stream_t;

  // What a stage puts on the link.
  localparam int unsigned SendsWaves = 32'd1, SendsTokens = 32'd2, RunsCollectives = 32'd3;

  // In a stage that uses the link, the top bits of a result's address say whether it is sent, and as what.
  // Narrow sums come in two widths, since a layer has two matrices whose sums cross.
  typedef enum logic [2:0] {Unsent, AsValues, AsCandidates, AsSums, AsNarrowA, AsNarrowB} format_e;
  localparam int unsigned FormatLsb = $bits(address_t) - $bits(format_e);

  localparam int unsigned WordBits = 64;  // A partial sum, or a logit with its id.
  localparam int unsigned IdBits = 23;

  typedef struct packed {
    logic [WordBits-WideBits-1:0] id;
    wide_t logit;
  } candidate_t;

  // The magnitudes of a token's sums use only bits from `low` to `high` - 1. Both are 0 if all the sums are.
  typedef logic [7:0] place_t;
  typedef struct packed {
    logic [15:0] spare;
    place_t high;
    place_t low;
  } range_t;

  // All that the dispatcher needs of a token that comes back.
  typedef struct packed {
    logic [IdBits-1:0] id;
    logic samples;
    slot_t slot;
  } short_header_t;

  typedef struct packed {
    sampling_t sampling;
    count_t position;
    short_header_t short_header;
  } header_t;

  localparam int unsigned ReadCycles = 3;  // From taking a row of a collective's messages to its words.
  localparam int unsigned ReturnQueue = 16;  // The waves of sampled tokens that may wait at each end of the link.

  function automatic logic is_gather(format_e format);
    return format inside {AsValues, AsCandidates};
  endfunction

  function automatic logic is_narrow(format_e format);
    return format inside {AsNarrowA, AsNarrowB};
  endfunction

  function automatic logic [WordBits-1:0] magnitude_of(logic [WordBits-1:0] sum);
    return sum[WordBits-1] ? -sum : sum;
  endfunction

  // verilator lint_off UNUSEDSIGNAL
  function automatic header_t header_of(token_t token);
    return {token.sampling, token.position, token.id[IdBits-1:0], token.samples, token.slot};
  endfunction
  // verilator lint_on UNUSEDSIGNAL

  function automatic token_t token_of(header_t header);
    return '{
            slot: header.short_header.slot,
            id: count_t'(header.short_header.id),
            position: header.position,
            samples: header.short_header.samples,
            sampling: header.sampling
        };
  endfunction

endpackage
// verilator lint_on UNUSEDPARAM
