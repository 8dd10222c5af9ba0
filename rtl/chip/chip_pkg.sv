// What passes between the host interface, the dispatcher and the stages.
package chip_pkg;
  import isa_pkg::*;

  // One beat of a wave on its way to a stage, or back to the dispatcher. A wave's beats come in consecutive cycles.
  typedef struct packed {
    logic last;
    tag_t tag;
    token_t token;
  } beat_t;

  // A word of a request's payload, for its slot's page table or prompt.
  typedef struct packed {
    slot_t slot;
    count_t index;
    count_t value;
  } payload_t;

  localparam int unsigned StopIds = 6;

  // A request that has passed its checks.
  typedef struct packed {
    count_t prompt_tokens;
    count_t start_position;  // The pages already hold the positions before this one.
    count_t max_tokens;
    count_t pages;
    sampling_t sampling;
    logic [StopIds-1:0] stops;  // Which of the ids count.
    count_t [StopIds-1:0] stop_ids;
  } job_t;

  // A completion that waits for the ring.
  typedef struct packed {
    logic [1:0] outcome;
    slot_t slot;
    count_t id;
  } report_t;

endpackage
