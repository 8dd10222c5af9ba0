# Lists each cell's part, role, count, area and dynamic power under the simulated activity.
read_routed
read_vcd -scope bench/routed activity.vcd
with_output_to_variable annotation { report_activity_annotation }
figure unannotated_pins [lindex [regexp -inline {unannotated +(\d+)} $annotation] 1]

# The first cell that an instance drives, or nothing.
proc load_of {instance} {
  set net [[$instance getFirstOutput] getNet]
  foreach pin [expr {$net eq "NULL" ? {} : [$net getITerms]}] {
    if {[$pin isInputSignal]} { return [$pin getInst] }
  }
}

# A buffer that was added after synthesis belongs to the part that it feeds.
proc part_of {instance} {
  if {[regexp {^(?:gen_\w+__)?(\w+)/} [$instance getName] -> part]} { return $part }
  if {[string match -nocase *buf* [[$instance getMaster] getName]] && [load_of $instance] ne ""} {
    return [part_of [load_of $instance]]
  }
  return rest
}

proc role_of {instance} {
  if {[[$instance getMaster] isBlock]} { return macro }
  if {[[$instance getMaster] isSequential]} { return flip_flop }
  foreach pin [$instance getITerms] {
    if {[$pin isInputSignal] && [$pin getNet] ne "NULL" && [[$pin getNet] getSigType] eq "CLOCK"} { return clock }
  }
  return logic
}

set table [open cells.txt w]
foreach cell [get_cells *] {
  set instance [sta::sta_to_db_inst $cell]
  if {[[$instance getMaster] getName] in [concat $fillers $tap] || [$instance getFirstOutput] eq "NULL"} continue
  set role [role_of $instance]
  lassign [sta::instance_power $cell [sta::cmd_corner]] internal switching
  if {$role eq "clock"} {
    puts $table "rest clock 1 [cell_area [list $instance]] [expr {$internal + $switching}]"
    continue
  }
  puts $table "[part_of $instance] $role 1 [cell_area [list $instance]] $internal"
  # Charging a net counts as the logic of the part that loads it.
  set load [load_of $instance]
  puts $table "[part_of [expr {$load eq "" ? $instance : $load}]] logic 0 0 $switching"
}
close $table
