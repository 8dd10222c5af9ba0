# Lists each cell's part, role, area and dynamic power under the simulated activity.
read_routed
read_vcd -scope bench/routed activity.vcd
report_activity_annotation

proc output_net {instance} { return [[$instance getFirstOutput] getNet] }

# A buffer that was added after synthesis belongs to the part that it feeds.
proc part_of {instance} {
  if {[regexp {^(?:gen_\w+__)?(\w+)/} [$instance getName] -> part]} { return $part }
  if {[string match -nocase *buf* [[$instance getMaster] getName]]} {
    foreach pin [[output_net $instance] getITerms] {
      if {[$pin isInputSignal]} { return [part_of [$pin getInst]] }
    }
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
  if {[[$instance getMaster] getName] in [concat $fillers $tap]} continue
  set role [role_of $instance]
  lassign [sta::instance_power $cell [sta::cmd_corner]] internal switching
  set part [expr {$role eq "clock" ? "rest" : [part_of $instance]}]
  puts $table "$part $role [cell_area [list $instance]] [expr {$internal + $switching}]"
}
close $table
