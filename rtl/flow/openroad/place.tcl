# From a mapped netlist to a placed one with a clock tree, which meets its clock with estimated wires if it can.
foreach file $lefs { read_lef $file }
read_libraries
read_verilog mapped.v
link_design $top

# A port is timed as if a register just outside the block drove it, or took it.
create_clock -name clock -period $period [get_ports clk_i]
create_clock -name outside -period $period
set_input_delay $input_delay -clock outside [all_inputs -no_clocks]
set_output_delay $output_delay -clock outside [all_outputs]
set_driving_cell -lib_cell $buffer [all_inputs]
set_load $output_load [all_outputs]
set_dont_use $unused_cells
figure mapped_um2 [cell_area [[ord::get_db_block] getInsts]]

make_floorplan
add_power_grid
set_wires
foreach pin $tie_pins { repair_tie_fanout $pin }

set density [expr {$utilization / 100.0 + 0.04}]
global_placement -density $density -skip_io
place_pins {*}$pin_layers
global_placement -density $density -timing_driven
estimate_parasitics -placement
repair_design -slew_margin $slew_margin
detailed_placement
improve_placement
optimize_mirroring

set_routing_layers -signal $routing_layers
clock_tree_synthesis -sink_clustering_enable -buf_list $clock_buffer -root_buf $clock_buffer
set_propagated_clock clock
detailed_placement
estimate_parasitics -placement
match_outside_clock

# The margins leave room for the routed wires to differ from the estimated ones. A repair may stop early, so it gets
# up to three tries.
for {set try 0} {$try == 0 || ($try < 3 && [sta::worst_slack_cmd max] < 0)} {incr try} {
  repair_timing -setup -setup_margin [expr {$setup_margin / 100.0 * $period}] -skip_last_gasp
  repair_timing -hold -hold_margin [expr {0.01 * $period}]
  detailed_placement
  estimate_parasitics -placement
}
check_placement
global_connect ;# Only now, because rebuffering walks a supply net for each buffer.

report_checks -group_path_count 200 -format end > placed-ends.rpt
report_checks -fields {fanout capacitance slew} > placed-path.rpt
figure placed_slack_ps [expr {[sta::worst_slack_cmd max] * 1e12}]
write_db placed.odb
write_sdc -no_timestamp block.sdc
