# Checks a routed block, and writes its netlist and delays for simulation.
read_routed

figure violations [regexp -all "violation type" [read [open violations.rpt]]]
figure antenna_violations [check_antennas]
figure unrouted [expr {![design_is_routed]}]
foreach net {VDD VSS} { check_power_grid -net $net -dont_require_terminals }

report_checks -path_delay min_max -fields {fanout capacitance slew} > timing.rpt
figure overloaded_pins [expr {[sta::max_slew_violation_count] + [sta::max_capacitance_violation_count]}]
figure unconstrained [expr {![check_setup -no_clock -no_input_delay -loops -verbose]}]
figure setup_slack_ps [expr {[sta::worst_slack_cmd max] * 1e12}]
figure hold_slack_ps [expr {[sta::worst_slack_cmd min] * 1e12}]

set block [ord::get_db_block]
figure core_um2 [expr {[[$block getCoreArea] dx] * double([[$block getCoreArea] dy]) / [$block getDbUnitsPerMicron] ** 2}]

write_verilog -remove_cells [concat $fillers $tap] routed.v
write_sdf -digits 3 routed.sdf

# The netlist for LVS, with its supplies. Each cell has only its pins.
set file [open cells.cdl w]
foreach library [[ord::get_db] getLibs] {
  foreach master [$library getMasters] {
    puts $file ".SUBCKT [$master getName] [join [lmap pin [$master getMTerms] {$pin getName}]]\n.ENDS"
  }
}
close $file
write_cdl -masters cells.cdl routed.cdl
