// Takes descriptors from the submission ring, one at a time: reads and checks the descriptor, then its payload.
// The reader accepts a word of read data in any cycle. A payload goes straight to the tables of its slot. That slot is
// free, so a request that is then rejected has had no effect. An `add_page` appends to the slot's page table.
module submission_reader
  import isa_pkg::*;
  import chip_pkg::*;
  import hardwire_registers_pkg::*;
#(
  parameter int unsigned Slots      = 2,
  parameter int unsigned Pages      = 2,
  parameter int unsigned PageTokens = 16,
  parameter int unsigned Vocabulary = 2,
  parameter int unsigned Candidates = 2
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  logic             enable_i,
  output logic             busy_o,

  input  logic [63:0]      ring_address_i,
  input  logic [15:0]      ring_entries_i,
  input  logic [15:0]      tail_i,
  output logic [15:0]      head_o,

  output logic             read_valid_o,
  input  logic             read_ready_i,
  output logic [63:0]      read_address_o,
  output count_t           read_words_o,
  input  logic             answer_valid_i,
  input  logic             answer_refused_i,
  input  logic [31:0]      answer_data_i,

  output logic [15:0]      slot_o,  // The slot of the current descriptor.
  input  logic [Slots-1:0] taken_i,
  input  logic             takes_page_i,  // This and pages_i describe the slot slot_o.
  input  count_t           pages_i,
  output logic             page_write_o,
  output logic             prompt_write_o,
  output payload_t         payload_o,
  output logic             begin_o,
  output job_t             job_o,
  output logic             add_page_o,
  output logic             cancel_o,

  output logic             rejection_valid_o,
  input  logic             rejection_ready_i,
  output logic [2:0]       rejection_fault_o
);

  localparam int unsigned DescriptorBits = $bits(descriptor_t);
  localparam logic [63:0] DescriptorBytes = 64'(DescriptorBits) / 8;

  typedef enum logic [2:0] {Idle, Descriptor, PageList, Prompt, Rejecting} step_e;

  step_e step_d, step_q;
  descriptor_t descriptor_q;
  count_t due_q, index_q, start_position;
  logic refused_q, bad_page_q, bad_token_q, fetching, reading, listed_page, last_page, consumed;
  logic [2:0] descriptor_fault, read_fault;

  descriptor_check #(.Slots(Slots), .Pages(Pages), .PageTokens(PageTokens), .Candidates(Candidates)) u_check (
    .descriptor_i(descriptor_q), .taken_i, .fault_o(descriptor_fault)
  );

  assign start_position = start_position_of(descriptor_q);
  assign busy_o = due_q != '0;
  assign last_page = listed_page && index_q + 1'b1 == descriptor_q.pages;

  always_comb begin
    if (refused_q) read_fault = 3'(FaultBadAddress);
    else if (bad_page_q) read_fault = 3'(FaultBadPage);
    else if (bad_token_q) read_fault = 3'(FaultBadToken);
    else read_fault = '0;
  end

  // The answers to a read that was under way when the card was disabled are counted, and dropped.
  always_comb begin
    step_d = step_q;
    {begin_o, add_page_o, cancel_o} = '0;
    if (!enable_i) step_d = Idle;
    else if (step_q == Rejecting) step_d = rejection_ready_i ? Idle : Rejecting;
    else if (busy_o) step_d = last_page ? Prompt : step_q;
    else if (step_q == Idle) step_d = head_o != tail_i ? Descriptor : Idle;
    else if (read_fault != '0) step_d = Rejecting;
    else if (step_q == Prompt) {begin_o, step_d} = {1'b1, Idle};
    else if (descriptor_fault != '0) step_d = Rejecting;
    else if (descriptor_q.command == 8'(CommandCancel)) {cancel_o, step_d} = {1'b1, Idle};
    else if (descriptor_q.command == 8'(CommandAddPage)) {add_page_o, step_d} = {takes_page_i, Idle};
    else step_d = PageList;
  end

  assign fetching = step_q == Idle;
  assign reading = fetching ? step_d == Descriptor : step_q == Descriptor && step_d == PageList;
  assign consumed = step_q != Idle && step_d == Idle;

  count_t words;
  assign words = fetching ? count_t'(DescriptorBits / 32)
                          : descriptor_q.pages + descriptor_q.prompt_tokens - start_position;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      step_q <= Idle;
      {head_o, due_q, read_valid_o} <= '0;
    end else begin
      step_q <= step_d;
      head_o <= !enable_i ? '0 : consumed ? head_o + 1'b1 : head_o;
      due_q <= reading ? words : due_q - count_t'(answer_valid_i);
      read_valid_o <= reading || (read_valid_o && !read_ready_i);
    end
  end

  logic [15:0] entry;
  assign entry = head_o & (ring_entries_i - 1'b1);

  // The next read is set up whether or not it is made, since the descriptor's check comes too late in the cycle.
  always_ff @(posedge clk_i) begin
    if (!busy_o) begin
      read_address_o <= fetching ? ring_address_i + 64'(entry) * DescriptorBytes : descriptor_q.payload_address;
      read_words_o <= words;
    end
    if (fetching) {refused_q, bad_page_q, bad_token_q} <= '0;
    if (answer_valid_i && answer_refused_i) refused_q <= 1'b1;
    if (answer_valid_i && step_q == Descriptor) begin
      descriptor_q <= {answer_refused_i ? 32'b0 : answer_data_i, descriptor_q[DescriptorBits-1:32]};
    end
    if (listed_page && answer_data_i >= Pages) bad_page_q <= 1'b1;
    if (prompt_write_o && answer_data_i >= Vocabulary) bad_token_q <= 1'b1;
    // The prompt store is indexed by position, and the payload leaves out the tokens before the start.
    index_q <= !busy_o ? '0 : last_page ? start_position : index_q + count_t'(answer_valid_i);
    if (step_q != Rejecting) rejection_fault_o <= read_fault != '0 ? read_fault : descriptor_fault;
  end

  assign listed_page = answer_valid_i && step_q == PageList;
  assign page_write_o = listed_page || add_page_o;
  assign prompt_write_o = answer_valid_i && step_q == Prompt;
  assign payload_o.slot = slot_t'(descriptor_q.slot);
  assign payload_o.index = step_q == Descriptor ? pages_i : index_q;
  assign payload_o.value = step_q == Descriptor ? descriptor_q.pages : count_t'(answer_data_i);
  assign rejection_valid_o = step_q == Rejecting;
  assign slot_o = descriptor_q.slot;

  always_comb begin
    job_o.prompt_tokens = descriptor_q.prompt_tokens;
    job_o.start_position = start_position;
    job_o.max_tokens = descriptor_q.max_tokens;
    job_o.pages = descriptor_q.pages;
    job_o.sampling = '{
        inverse_temperature: descriptor_q.inverse_temperature,
        top_p: 32'(descriptor_q.top_p),
        top_k: 32'(descriptor_q.top_k),
        seed: descriptor_q.seed
    };
    for (int i = 0; i < StopIds; i++) begin
      job_o.stops[i] = 8'(i) < descriptor_q.stop_count && descriptor_q.stop_ids[i] < Vocabulary;
      job_o.stop_ids[i] = count_t'(descriptor_q.stop_ids[i]);
    end
  end

  assert property (@(posedge clk_i) answer_valid_i |-> busy_o && !read_valid_o)
    else $error("an answer came that no read asked for");

endmodule
