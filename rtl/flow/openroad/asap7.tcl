# ASAP7's floorplan rules and wires. Lengths are in µm. The pitches, and the resistances and capacitances, are those
# of OpenROAD-flow-scripts.
set utilization 66
set routing_layers M2-M7
set pin_layers {-hor_layers {M4 M6} -ver_layers {M5 M7} -min_distance 1 -min_distance_in_tracks}
set clock_buffer BUFx4f_ASAP7_75t_R
set tap TAPCELL_ASAP7_75t_R
set fillers {FILLERxp5_ASAP7_75t_R FILLER_ASAP7_75t_R}

# The upper layers have fewer tracks than their rules allow, each above one of M2's or M3's. That keeps the router's
# grid sparse, and halves its time.
proc make_floorplan {} {
  initialize_floorplan -utilization $::utilization -core_space 1 -site asap7sc7p5t
  foreach {layer x_pitch y_offsets} {
    M1 0.036 {0.045}
    M2 0.036 {0.045 0.081 0.117 0.153 0.189 0.225 0.27}
    M3 0.036 {0.045}
    M4 0.072 {0.045 0.117 0.189}
    M5 0.072 {0.045}
    M6 0.072 {0.045 0.117 0.189}
    M7 0.072 {0.045}
    M8 0.144 {0.045}
    M9 0.144 {0.045}
    Pad 0.144 {0.045}
  } {
    foreach y $y_offsets { make_tracks $layer -x_offset 0.009 -x_pitch $x_pitch -y_offset $y -y_pitch 0.27 }
  }
}

proc add_power_grid {} {
  tapcell -distance 25 -tapcell_master $::tap
  add_global_connection -net VDD -pin_pattern {^VDD$} -power -defer_connection
  add_global_connection -net VSS -pin_pattern {^VSS$} -ground -defer_connection
  set_voltage_domain -power VDD -ground VSS
  define_pdn_grid -name core -pins M5
  add_pdn_stripe -layer M1 -width 0.018 -followpins
  add_pdn_stripe -layer M2 -width 0.018 -followpins
  add_pdn_stripe -layer M5 -width 0.12 -spacing 0.072 -pitch 5.4 -offset 0.3
  add_pdn_connect -layers {M1 M2}
  add_pdn_connect -layers {M2 M5}
  pdngen
}

# In kΩ and fF, for a µm or a via.
proc set_wires {} {
  foreach {layer resistance capacitance} {
    M1 0.0704 0.1845  M2 0.0462 0.1845  M3 0.0363 0.1540  M4 0.0203 0.1894
    M5 0.0193 0.1716  M6 0.0119 0.1761  M7 0.0125 0.1470
  } {
    set_layer_rc -layer $layer -resistance $resistance -capacitance $capacitance
  }
  foreach {via resistance} {V1 0.0172 V2 0.0172 V3 0.0172 V4 0.0118 V5 0.0118 V6 0.0082} {
    set_layer_rc -via $via -resistance $resistance
  }
  # Routed nets are longer than their estimates, and the clock's run on the upper layers.
  set_wire_rc -signal -resistance 0.0323 -capacitance 0.18
  set_wire_rc -clock -layer M5
}
