// A register file with several ports: replace it with a foundry's. A read shows its row one cycle later, as it was
// before that cycle's writes. A write changes the lanes in its mask. No two ports write one row in one cycle.
module store_macro #(
  parameter  int unsigned Bits    = 36,
  parameter  int unsigned Lanes   = 32,
  parameter  int unsigned Rows    = 2,
  parameter  int unsigned Reads   = 1,
  parameter  int unsigned Writes  = 1,
  localparam int unsigned RowBits = hardwire_pkg::index_bits(Rows)
) (
  input  logic                       clk_i,
  input  logic [RowBits-1:0]         read_row_i  [Reads],
  output logic [Lanes-1:0][Bits-1:0] read_data_o [Reads],
  input  logic [Lanes-1:0]           write_mask_i[Writes],
  input  logic [RowBits-1:0]         write_row_i [Writes],
  input  logic [Lanes-1:0][Bits-1:0] write_data_i[Writes]
);

  typedef logic [Lanes-1:0][Bits-1:0] row_t;

  function automatic row_t merge(row_t old, logic [Lanes-1:0] mask, row_t data);
    row_t merged = old;
    for (int lane = 0; lane < Lanes; lane++) if (mask[lane]) merged[lane] = data[lane];
    return merged;
  endfunction

  row_t words[Rows];

  // A process for each port: a simulator may have to unroll any loop that writes an array.
  for (genvar port = 0; port < Reads; port++) begin : g_read
    always_ff @(posedge clk_i) read_data_o[port] <= words[read_row_i[port]];
  end

  for (genvar port = 0; port < Writes; port++) begin : g_write
    always @(posedge clk_i) begin
      if (|write_mask_i[port]) begin
        words[write_row_i[port]] <= merge(words[write_row_i[port]], write_mask_i[port], write_data_i[port]);
      end
    end
  end

endmodule
