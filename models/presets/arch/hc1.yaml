clock_mhz: 1000
