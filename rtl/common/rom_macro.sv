// A mask ROM, to be replaced with a foundry's. A word shows one cycle after it is read, and stays until the next read.
// In simulation it holds FOLDER/Name.hex, where the plusarg +rom=FOLDER names the folder, and then zeros. Two dies
// that differ only in their ROMs are one module, so under `g_die[1]` the file's name starts with die1_.
module rom_macro #(
  parameter  int unsigned Bits        = 8,
  parameter  int unsigned Words       = 2,
  parameter  string       Name        = "rom",
  localparam int unsigned AddressBits = Words > 1 ? $clog2(Words) : 1
) (
  input  logic                   clk_i,
  input  logic                   enable_i,
  input  logic [AddressBits-1:0] address_i,
  output logic [Bits-1:0]        data_o
);

  logic [Bits-1:0] words[Words];

  initial begin
    automatic string folder = "rom";
    automatic string scope = $sformatf("%m"), die = "";
    for (int i = 0; i < scope.len(); i++) if (scope.substr(i, i + 7) == "g_die[1]") die = "die1_";
    void'($value$plusargs("rom=%s", folder));
    for (int unsigned word = 0; word < Words; word++) words[word] = Bits'(0);
    $readmemh({folder, "/", die, Name, ".hex"}, words);
  end

  always_ff @(posedge clk_i) if (enable_i) data_o <= words[address_i];

endmodule
