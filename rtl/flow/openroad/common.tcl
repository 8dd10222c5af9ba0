# What the steps share. block_flow.py sets the variables that are not the process's.
proc figure {name value} { puts "figure $name $value" }

proc read_libraries {} {
  suppress_message STA 1212 ;# ASAP7 repeats some timing groups.
  foreach file $::libraries { read_liberty $file }
  set_cmd_units -time ps -capacitance fF -resistance kohm -distance um
}

# In µm².
proc cell_area {instances} {
  set area 0
  foreach instance $instances {
    set master [$instance getMaster]
    incr area [expr {[$master getWidth] * [$master getHeight]}]
  }
  return [expr {double($area) / [[ord::get_db_block] getDbUnitsPerMicron] ** 2}]
}

# The registers outside get their clock midway between the block's first and last.
proc match_outside_clock {} {
  with_output_to_variable latencies { report_clock_latency }
  regexp {([\d.]+) +([\d.]+) latency} $latencies -> earliest latest
  set_clock_latency [expr {($earliest + $latest) / 2}] outside
}

# Without extraction rules, the wires are estimated from their global routes.
proc read_routed {} {
  read_libraries
  read_db routed.odb
  read_sdc block.sdc
  set_wires
  if {$::extraction_rules ne ""} { read_spef routed.spef } else { estimate_parasitics -global_routing }
  match_outside_clock
}
