# Routes a placed block, and extracts its wires.
read_libraries
read_db placed.odb
read_sdc block.sdc
set_wires
set_routing_layers -signal $routing_layers
set_global_routing_layer_adjustment $routing_layers 0.25
global_route -congestion_iterations 30
if {[info exists diode]} { repair_antennas $diode -iterations 5 }

# The router's own schedule lays every wire three times, in small windows. One pass in large windows, and then repairs
# where violations are, takes a third of the time. The arguments of a step are the window's size and offset, its
# rounds, the costs of a violation, of a marker and of a fixed shape, the markers' decay, whether to rip up every net,
# and whether to keep to the global routes.
detailed_route -single_step_dr -output_drc violations.rpt -verbose 1
drt::step_dr 20 0 2 8 0 8 0.95 1 1
for {set step 1} {$step <= 24 && [drt::detailed_route_num_drvs] > 0} {incr step} {
  set cost [expr {8 << $step / 4}]
  drt::step_dr 7 [expr {-(3 * $step % 7)}] 8 $cost 32 [expr {2 * $cost}] 0.95 0 0
}
drt::step_end
for {set round 0} {$round < 3 && [info exists diode] && [check_antennas]} {incr round} {
  repair_antennas $diode
  detailed_route -output_drc violations.rpt
}

filler_placement $fillers
global_connect
if {$extraction_rules ne ""} {
  extract_parasitics -ext_model_file $extraction_rules
  write_spef routed.spef
}
write_db routed.odb
write_def routed.def
