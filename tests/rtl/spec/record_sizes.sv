// Elaborates only if the package's records lie as the manual says.
module record_sizes;
  import hardwire_registers_pkg::*;

  localparam completion_t Completion = 64'h8002_0003_0000_0007;

  if ($bits(descriptor_t) != 512) $error("a descriptor is 64 bytes");
  if (Completion != completion_t'{value: 7, slot: 3, outcome: 15'(OutcomeLimit), phase: 1}) $error("fields have moved");
endmodule
