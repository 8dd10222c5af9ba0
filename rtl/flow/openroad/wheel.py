"""Runs a Tcl script in OpenROAD's Python wheel, which has no program of its own: wheel.py [-threads N] SCRIPT."""

import argparse
import ctypes
import importlib
import sys

parser = argparse.ArgumentParser()
parser.add_argument("-threads", type=int, default=1)
parser.add_argument("script")
arguments, _ = parser.parse_known_args()

openroad = importlib.import_module("openroad")
tech = openroad.Tech()
design = openroad.Design(tech)

# The program tells its interpreter which design the commands act on. The wheel does not, and floorplanning crashes.
library = ctypes.CDLL(sys.modules["_openroadpy"].__file__)
timer, interpreter_of = library["_ZN3sta3Sta3staEv"], library["_ZN3sta3Sta9tclInterpEv"]
timer.restype = interpreter_of.restype = ctypes.c_void_p
interpreter = ctypes.c_void_p(interpreter_of(ctypes.c_void_p(timer())))
library.Tcl_SetAssocData(interpreter, b"design", None, ctypes.c_void_p(int(design.this)))

design.evalTclString(f"set_thread_count {arguments.threads}")
source = f"set failed [catch {{source {{{arguments.script}}}}}]"
sys.exit(int(design.evalTclString(source + '; if {$failed} {puts "Error: $errorInfo"}; flush stdout; set failed')))
