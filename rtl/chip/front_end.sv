// Everything between the bus and the stages: the registers, both rings and the dispatcher.
//
// Each channel of the bus transfers an item in a cycle with valid and ready both high. The sender holds the item until
// then. The answer channel has no ready: a read's words arrive in order, in any cycles after the read is taken.
module front_end
  import isa_pkg::*;
  import hardwire_pkg::*;
  import chip_pkg::*;
#(
  parameter int unsigned Slots      = 2,
  parameter int unsigned Pages      = 2,
  parameter int unsigned PageTokens = 16,
  parameter int unsigned Vocabulary = 2,
  parameter int unsigned Candidates = 2,
  parameter int unsigned WaveTokens = 2,
  parameter int unsigned Stages     = 1,
  parameter int unsigned LinkWaves  = 0
) (
  input  logic        clk_i,
  input  logic        rst_ni,

  input  logic        access_valid_i,
  output logic        access_ready_o,
  input  logic        access_write_i,
  input  logic [12:0] access_offset_i,
  input  logic [31:0] access_data_i,
  output logic        reply_valid_o,
  input  logic        reply_ready_i,
  output logic [31:0] reply_data_o,

  output logic        read_valid_o,
  input  logic        read_ready_i,
  output logic [63:0] read_address_o,
  output logic [23:0] read_words_o,
  input  logic        answer_valid_i,
  input  logic        answer_refused_i,
  input  logic [31:0] answer_data_i,

  output logic        write_valid_o,
  input  logic        write_ready_i,
  output logic [63:0] write_address_o,
  output logic [63:0] write_data_o,
  output logic        interrupt_o,

  output page_write_t page_write_o,

  input  logic        core_idle_i,  // The first stage can take a wave.
  output link_t       link_o,
  input  link_t       link_i,

  output rom_test_t   test_o,
  input  rom_test_t   test_i
);

  logic enable, reading, computing, prompt_write, begin_job, takes_page, add_page, cancel;
  logic rejection_valid, rejection_ready, report_valid, report_ready;
  logic [15:0] ring_entries, submission_tail, submission_head, completion_tail, completion_head, slot;
  logic [63:0] submission_address, completion_address;
  logic [2:0] rejection_fault;
  logic [Slots-1:0] taken;
  count_t pages;
  job_t job;
  report_t report;

  host_registers u_registers (
    .clk_i, .rst_ni, .access_valid_i, .access_ready_o, .access_write_i, .access_offset_i, .access_data_i,
    .reply_valid_o, .reply_ready_i, .reply_data_o, .test_o, .test_i,
    .enable_o(enable), .busy_i(reading || computing || write_valid_o), .ring_entries_o(ring_entries),
    .submission_address_o(submission_address), .submission_tail_o(submission_tail), .submission_head_i(submission_head),
    .completion_address_o(completion_address), .completion_tail_i(completion_tail), .completion_head_o(completion_head)
  );

  submission_reader #(
    .Slots(Slots), .Pages(Pages), .PageTokens(PageTokens), .Vocabulary(Vocabulary), .Candidates(Candidates)
  ) u_submissions (
    .clk_i, .rst_ni, .enable_i(enable), .busy_o(reading),
    .ring_address_i(submission_address), .ring_entries_i(ring_entries), .tail_i(submission_tail),
    .head_o(submission_head),
    .read_valid_o, .read_ready_i, .read_address_o, .read_words_o, .answer_valid_i, .answer_refused_i, .answer_data_i,
    .slot_o(slot), .taken_i(taken), .takes_page_i(takes_page), .pages_i(pages),
    .page_write_o(page_write_o.valid), .prompt_write_o(prompt_write), .payload_o(page_write_o.payload),
    .begin_o(begin_job), .job_o(job), .add_page_o(add_page), .cancel_o(cancel),
    .rejection_valid_o(rejection_valid), .rejection_ready_i(rejection_ready),
    .rejection_fault_o(rejection_fault)
  );

  dispatcher #(
    .Slots(Slots), .Pages(Pages), .PageTokens(PageTokens), .Vocabulary(Vocabulary), .WaveTokens(WaveTokens),
    .Stages(Stages), .LinkWaves(LinkWaves)
  ) u_dispatcher (
    .clk_i, .rst_ni, .enable_i(enable), .busy_o(computing),
    .slot_i(slot_t'(slot)), .prompt_write_i(prompt_write), .begin_i(begin_job), .add_page_i(add_page),
    .cancel_i(cancel), .payload_i(page_write_o.payload), .job_i(job),
    .takes_page_o(takes_page), .pages_o(pages), .taken_o(taken), .core_idle_i,
    .beat_valid_o(link_o.valid), .beat_o(link_o.beat), .beat_valid_i(link_i.valid), .beat_i(link_i.beat),
    .report_valid_o(report_valid), .report_ready_i(report_ready), .report_o(report)
  );

  completion_writer u_completions (
    .clk_i, .rst_ni, .enable_i(enable),
    .ring_address_i(completion_address), .ring_entries_i(ring_entries), .head_i(completion_head),
    .tail_o(completion_tail),
    .rejection_valid_i(rejection_valid), .rejection_ready_o(rejection_ready),
    .rejection_slot_i(slot), .rejection_fault_i(rejection_fault),
    .report_valid_i(report_valid), .report_ready_o(report_ready), .report_i(report),
    .write_valid_o, .write_ready_i, .write_address_o, .write_data_o, .interrupt_o
  );

  handshake_checker #(.Bits(46)) u_access_checker (
    .clk_i, .rst_ni, .valid_i(access_valid_i), .ready_i(access_ready_o),
    .data_i({access_write_i, access_offset_i, access_data_i})
  );
  handshake_checker #(.Bits(32)) u_reply_checker (
    .clk_i, .rst_ni, .valid_i(reply_valid_o), .ready_i(reply_ready_i), .data_i(reply_data_o)
  );
  handshake_checker #(.Bits(88)) u_read_checker (
    .clk_i, .rst_ni, .valid_i(read_valid_o), .ready_i(read_ready_i), .data_i({read_address_o, read_words_o})
  );
  handshake_checker #(.Bits(128)) u_write_checker (
    .clk_i, .rst_ni, .valid_i(write_valid_o), .ready_i(write_ready_i), .data_i({write_address_o, write_data_o})
  );

endmodule
