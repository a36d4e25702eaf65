"""Loads the plugin as `plugin load` does, in the middle of an input, and then once more.

Usage: late_plugin.py LIBLAMMPS PLUGIN. This needs no PLUGIN package in LAMMPS.
"""

import ctypes
import sys
import tempfile
from pathlib import Path

FIRST_RUN = """
lattice fcc 0.8
region box block 0 5 0 5 0 5
create_box 1 box
create_atoms 1 box
mass 1 1
pair_style lj/cut 1.2
pair_coeff * * 1 1
neighbor 0.7 bin
run 0
"""

library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
library.lammps_open_no_mpi.restype = ctypes.c_void_p
plugin = ctypes.CDLL(sys.argv[2])
with tempfile.TemporaryDirectory() as folder:
    log = Path(folder, "log")
    arguments = (ctypes.c_char_p * 5)(b"lmp", b"-screen", b"none", b"-log", bytes(log))
    lammps = ctypes.c_void_p(library.lammps_open_no_mpi(len(arguments), arguments, None))
    library.lammps_commands_string(lammps, FIRST_RUN.encode())
    for _ in range(2):
        plugin.lammpsplugin_init(lammps, None, None)
    library.lammps_commands_string(lammps, b"neigh_modify check no\nrun 20 pre no\nrun 0\n")
    library.lammps_close(lammps)
    library.lammps_mpi_finalize()
    lines = log.read_text().splitlines()

# The skin, which was set before the plugin came, takes in the second shell: 18 neighbours in all.
totals = [line for line in lines if line.startswith("Total # of neighbors")]
assert totals == [f"Total # of neighbors = {500 * 18 // 2}"] * 3, totals
assert [line for line in lines if line.startswith("abut")] == ["abut builds neighbor list 1"]
