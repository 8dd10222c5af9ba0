// The structs that pass between the host interface, the dispatcher, the stages and their units.
package chip_pkg;
  import isa_pkg::*;

  // One beat (one cycle's transfer) of a wave on its way between stages. A wave's beats come in consecutive cycles.
  typedef struct packed {
    logic last;
    tag_t tag;
    token_t token;
  } beat_t;

  // From the dispatcher to the first stage, between stages, and from the last stage back. It has no ready: a sender
  // starts a wave only when the receiver is idle.
  typedef struct packed {
    logic valid;
    beat_t beat;
  } link_t;

  // From a sequencer to a unit, and back. docs/rtl.md gives the protocol.
  typedef struct packed {
    logic valid;
    command_t command;
  } unit_request_t;

  typedef struct packed {
    logic ready;
    logic done;
    tag_t done_tag;
  } unit_response_t;

  // A word of a request's payload, for its slot's page table or prompt.
  typedef struct packed {
    slot_t slot;
    count_t index;
    count_t value;
  } payload_t;

  // From the front end to every stage's page table.
  typedef struct packed {
    logic valid;
    payload_t payload;
  } page_write_t;

  // Asks a page table for the physical page that holds a slot's page `index`.
  typedef struct packed {
    slot_t slot;
    count_t index;
  } page_lookup_t;

  localparam int unsigned StopIds = 6;

  // A request that has passed its checks.
  typedef struct packed {
    count_t prompt_tokens;
    count_t start_position;  // The pages already hold the positions before this one.
    count_t max_tokens;
    count_t pages;
    sampling_t sampling;
    logic [StopIds-1:0] stops;  // Which of stop_ids are in use.
    count_t [StopIds-1:0] stop_ids;
  } job_t;

  // A completion that waits for the ring.
  typedef struct packed {
    logic [1:0] outcome;
    slot_t slot;
    count_t id;
  } report_t;

endpackage
