// Keeps the Depth entries with the largest keys, in order; among equal keys, the earliest first. An entry's key is its
// top KeyBits, and key 0 marks an empty place. Inserts or pops one entry a cycle, never both.
module insertion_sorter #(
  parameter int unsigned Depth = 4,
  parameter int unsigned Bits = 60,
  parameter int unsigned KeyBits = 36
) (
  input  logic            clk_i,
  input  logic            clear_i,
  input  logic            insert_i,
  input  logic [Bits-1:0] entry_i,
  input  logic            pop_i,
  output logic [Bits-1:0] best_o
);

  logic [Depth-1:0][Bits-1:0] entries_q;
  logic [Depth-1:0][Bits-1:0] pushed;  // What each place takes if the new entry ranks above that place.
  logic [Depth-1:0] beaten;

  always_comb begin
    for (int i = 0; i < Depth; i++) beaten[i] = entry_i[Bits-1-:KeyBits] > entries_q[i][Bits-1-:KeyBits];
    pushed[0] = entry_i;
    for (int i = 1; i < Depth; i++) pushed[i] = beaten[i-1] ? entries_q[i-1] : entry_i;
  end

  always_ff @(posedge clk_i) begin
    if (pop_i) entries_q <= entries_q >> Bits;
    for (int i = 0; i < Depth; i++) begin
      if (insert_i && beaten[i]) entries_q[i] <= pushed[i];
      if (clear_i) entries_q[i][Bits-1-:KeyBits] <= '0;
    end
  end

  assign best_o = entries_q[0];

endmodule
