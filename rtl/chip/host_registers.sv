// The registers of BAR 0, apart from the MSI-X table. An access acts in the cycle that it is taken, and a read's reply
// is offered from the next cycle.
module host_registers
  import hardwire_pkg::*;
  import hardwire_registers_pkg::*;
#(
  localparam int unsigned OffsetBits = $clog2(BarBytes)
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,

  input  logic                  access_valid_i,
  output logic                  access_ready_o,
  input  logic                  access_write_i,
  input  logic [OffsetBits-1:0] access_offset_i,
  input  logic [31:0]           access_data_i,
  output logic                  reply_valid_o,
  input  logic                  reply_ready_i,
  output logic [31:0]           reply_data_o,

  output logic                  enable_o,
  input  logic                  busy_i,
  output logic [15:0]           ring_entries_o,
  output logic [63:0]           submission_address_o,
  output logic [15:0]           submission_tail_o,
  input  logic [15:0]           submission_head_i,
  output logic [63:0]           completion_address_o,
  input  logic [15:0]           completion_tail_i,
  output logic [15:0]           completion_head_o,

  output rom_test_t             test_o,  // The two ends of the chain of ROMs.
  input  rom_test_t             test_i
);

  logic [63:0] identity;
  logic [BarRingsLog2EntriesBits-1:0] log2_entries_q;
  logic bad_access_q;
  logic settling_q;  // An access takes a cycle to reach the rings' counters.
  logic start_test_q, testing_q, test_returned_q, tested;

  rom_macro #(.Bits(64), .Words(1), .Name("identity")) u_identity (
    .clk_i, .enable_i(1'b1), .address_i('0), .data_o(identity)
  );

  // Whether a doorbell goes forwards, and no further than its limit. The counters wrap.
  function automatic logic moves_up_to(logic [15:0] from, logic [15:0] to, logic [15:0] limit);
    return to - from <= limit - from;
  endfunction

  logic taken, known, writable, writing, tail_moves, head_moves;
  logic [31:0] offset, value;
  logic [15:0] count;

  assign access_ready_o = !reply_valid_o && !settling_q;
  assign taken = access_valid_i && access_ready_o;
  assign writing = taken && access_write_i;
  assign offset = 32'(access_offset_i);
  assign count = access_data_i[15:0];
  assign tail_moves = enable_o && moves_up_to(submission_tail_o, count, submission_head_i + ring_entries_o);
  assign head_moves = enable_o && moves_up_to(completion_head_o, count, completion_tail_i);
  assign test_o = '{start: start_test_q, done: 1'b1, signature: '0};

  always_comb begin
    known = 1'b1;
    unique case (offset)
      BarProtocolOffset: value = BarProtocolReset;
      BarIdentityLowOffset: value = identity[31:0];
      BarIdentityHighOffset: value = identity[63:32];
      BarControlOffset: value = 32'(enable_o) << BarControlEnableLsb;
      BarStatusOffset: value = 32'(busy_i) << BarStatusBusyLsb | 32'(bad_access_q) << BarStatusBadAccessLsb;
      BarRingsOffset: value = 32'(log2_entries_q);
      BarSelfTestOffset: value = 32'(testing_q) << BarSelfTestRunLsb;
      BarSubmissionLowOffset: value = submission_address_o[31:0];
      BarSubmissionHighOffset: value = submission_address_o[63:32];
      BarSubmissionTailOffset: value = 32'(submission_tail_o);
      BarSubmissionHeadOffset: value = 32'(submission_head_i);
      BarCompletionLowOffset: value = completion_address_o[31:0];
      BarCompletionHighOffset: value = completion_address_o[63:32];
      BarCompletionTailOffset: value = 32'(completion_tail_i);
      BarCompletionHeadOffset: value = 32'(completion_head_o);
      BarSignatureOffset: value = tested ? test_i.signature : BarSignatureReset;
      default: {known, value} = {1'b0, 32'hffff_ffff};
    endcase
  end

  // The doorbells' checks take most of a cycle, so they are kept apart from the other registers' enables.
  always_comb begin
    unique case (offset)
      BarControlOffset: writable = !(testing_q && access_data_i[BarControlEnableLsb]);
      BarSelfTestOffset: writable = !(enable_o || busy_i || testing_q);
      BarRingsOffset, BarSubmissionLowOffset, BarSubmissionHighOffset, BarCompletionLowOffset, BarCompletionHighOffset:
        writable = !enable_o;
      default: writable = 1'b0;
    endcase
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {reply_valid_o, settling_q, enable_o, bad_access_q, submission_tail_o, completion_head_o} <= '0;
      log2_entries_q <= BarRingsLog2EntriesBits'(BarRingsReset);
      ring_entries_o <= 16'd1 << BarRingsReset;
      submission_address_o <= {BarSubmissionHighReset, BarSubmissionLowReset};
      completion_address_o <= {BarCompletionHighReset, BarCompletionLowReset};
    end else begin
      settling_q <= taken;
      reply_valid_o <= (taken && !access_write_i) || (reply_valid_o && !reply_ready_i);
      if (writing && offset == BarSubmissionTailOffset) begin
        if (tail_moves) submission_tail_o <= count;
        else bad_access_q <= 1'b1;
      end else if (writing && offset == BarCompletionHeadOffset) begin
        if (head_moves) completion_head_o <= count;
        else bad_access_q <= 1'b1;
      end else if (taken && !(access_write_i ? writable : known)) begin
        bad_access_q <= 1'b1;
      end else if (writing) begin
        case (offset)
          BarControlOffset: begin
            enable_o <= access_data_i[BarControlEnableLsb];
            if (!access_data_i[BarControlEnableLsb]) {bad_access_q, submission_tail_o, completion_head_o} <= '0;
          end
          BarRingsOffset: begin
            log2_entries_q <= BarRingsLog2EntriesBits'(access_data_i);
            ring_entries_o <= 16'd1 << BarRingsLog2EntriesBits'(access_data_i);
          end
          BarSubmissionLowOffset: submission_address_o[31:0] <= access_data_i & BarSubmissionLowWritable;
          BarSubmissionHighOffset: submission_address_o[63:32] <= access_data_i;
          BarCompletionLowOffset: completion_address_o[31:0] <= access_data_i & BarCompletionLowWritable;
          BarCompletionHighOffset: completion_address_o[63:32] <= access_data_i;
          default: ;
        endcase
      end
    end
  end

  // Until `start` has run down the chain, `done` is still that of the test before.
  logic start_test;

  assign start_test = writing && writable && offset == BarSelfTestOffset && access_data_i[BarSelfTestRunLsb];
  assign tested = test_returned_q && test_i.done;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {start_test_q, testing_q, test_returned_q} <= '0;
    end else begin
      start_test_q <= start_test;
      testing_q <= start_test || (testing_q && !tested);
      test_returned_q <= !start_test && (test_returned_q || test_i.start);
    end
  end

  always_ff @(posedge clk_i) if (taken) reply_data_o <= value;

endmodule
