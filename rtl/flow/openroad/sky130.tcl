# SKY130's floorplan rules and wires, for its high-density cells. Lengths are in µm. The pitches, and the resistances
# and capacitances, are those of OpenROAD-flow-scripts.
set utilization 45
set routing_layers met1-met5
set pin_layers {-hor_layers met3 -ver_layers met2}
set clock_buffer sky130_fd_sc_hd__clkbuf_8
set diode sky130_fd_sc_hd__diode_2
set tap sky130_fd_sc_hd__tapvpwrvgnd_1
set fillers {sky130_fd_sc_hd__fill_1 sky130_fd_sc_hd__fill_2 sky130_fd_sc_hd__fill_4 sky130_fd_sc_hd__fill_8}

# The ROMs have their pins along the bottom, so they stand side by side at the top.
proc make_floorplan {} {
  set gap 20
  set macros {}
  set cells {}
  foreach instance [[ord::get_db_block] getInsts] {
    lappend [expr {[[$instance getMaster] isBlock] ? "macros" : "cells"}] $instance
  }
  set width 0
  set tallest 0
  foreach macro $macros {
    set left($macro) [expr {$width + $gap}]
    set width [expr {$left($macro) + [[$macro getMaster] getWidth] / 1e3}]
    set tallest [expr {max($tallest, [[$macro getMaster] getHeight] / 1e3)}]
  }
  set area [expr {[cell_area $cells] * 100 / $::utilization}]
  set width [expr {max($width, sqrt($area))}]
  set rows_top [expr {$gap + ceil($area / $width / 2.72) * 2.72}]
  set top [expr {$rows_top + $tallest + $gap}]
  initialize_floorplan -site unithd -die_area [list 0 0 [expr {ceil($width + 2 * $gap)}] [expr {ceil($top + $gap)}]] \
    -core_area [list [expr {$gap / 2}] $gap [expr {$width + 1.5 * $gap}] $top]
  foreach {layer x_pitch y_pitch} {
    li1 0.46 0.34  met1 0.34 0.34  met2 0.46 0.46  met3 0.68 0.68  met4 0.92 0.92  met5 3.4 3.4
  } {
    make_tracks $layer -x_offset [expr {$x_pitch / 2}] -x_pitch $x_pitch -y_offset [expr {$y_pitch / 2}] -y_pitch $y_pitch
  }
  foreach macro $macros {
    $macro setLocation [expr {round($left($macro)) * 1000}] [expr {round($rows_top + $gap / 2) * 1000}]
    $macro setPlacementStatus LOCKED
  }
}

proc add_power_grid {} {
  tapcell -distance 14 -tapcell_master $::tap -halo_width_x 10 -halo_width_y 10
  foreach pin {VPWR VPB} { add_global_connection -net VDD -pin_pattern $pin -power }
  foreach pin {VGND VNB} { add_global_connection -net VSS -pin_pattern $pin -ground }
  set_voltage_domain -power VDD -ground VSS
  define_pdn_grid -name core -pins met5
  add_pdn_stripe -layer met1 -width 0.48 -followpins
  add_pdn_stripe -layer met4 -width 1.6 -pitch 27.14 -offset 13.57
  add_pdn_stripe -layer met5 -width 1.6 -pitch 13.6 -offset 6.8
  add_pdn_connect -layers {met1 met4}
  add_pdn_connect -layers {met4 met5}
  define_pdn_grid -name macros -macro -default
  add_pdn_connect -grid macros -layers {met3 met5}
  pdngen
}

# In kΩ and fF, for a µm or a via.
proc set_wires {} {
  foreach {layer resistance capacitance} {
    li1 0.07176 0.1499  met1 0.001206 0.1724  met2 0.001221 0.1362
    met3 0.000166 0.2150  met4 0.000168 0.1481  met5 0.0000184 0.1541
  } {
    set_layer_rc -layer $layer -resistance $resistance -capacitance $capacitance
  }
  foreach {via resistance} {mcon 0.00925 via 0.0045 via2 0.00337 via3 0.000377 via4 0.0000058} {
    set_layer_rc -via $via -resistance $resistance
  }
  set_wire_rc -layer met1
}
