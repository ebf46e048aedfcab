# The MLUT fabric.

# `bmcc verify` builds these into its harness too.
mlut_simulator = \
	backends/mlut/array.c backends/mlut/array.h \
	backends/mlut/decompile.c backends/mlut/decompile.h \
	backends/mlut/simulator.c backends/mlut/simulator.h

sources += $(mlut_simulator) \
	backends/mlut/circuit.c backends/mlut/circuit.h \
	backends/mlut/configure.c backends/mlut/configure.h \
	backends/mlut/crowding.c backends/mlut/crowding.h \
	backends/mlut/floorplan.c backends/mlut/floorplan.h \
	backends/mlut/folder.c \
	backends/mlut/layout.c backends/mlut/layout.h \
	backends/mlut/map.c backends/mlut/map.h \
	backends/mlut/maze.c backends/mlut/maze.h \
	backends/mlut/memory.c backends/mlut/memory.h \
	backends/mlut/mlut.h \
	backends/mlut/pack.c backends/mlut/pack.h \
	backends/mlut/place.c backends/mlut/place.h \
	backends/mlut/print.c backends/mlut/print.h \
	backends/mlut/route.c backends/mlut/route.h \
	backends/mlut/simplify.c backends/mlut/simplify.h \
	backends/mlut/simulate.c \
	backends/mlut/synthesise.c backends/mlut/synthesise.h \
	backends/mlut/wiring.c backends/mlut/wiring.h

embedded += $(mlut_simulator) \
	backends/mlut/rtl/bm_mlut.v \
	backends/mlut/templates/README.md.in \
	backends/mlut/templates/Vdesign.h.in \
	backends/mlut/templates/array.v.in \
	backends/mlut/templates/ripple.v \
	backends/mlut/templates/script.ys.in \
	backends/mlut/templates/wrapper.v.in

unit_tests += tests/unit/test_mlut.c
scripts += tests/mlut/folder.sh tests/mlut/refusals.sh
EXTRA_DIST += tests/mlut/flip.py tests/mlut/neighbours.py tests/mlut/networks.sh

# Whole networks on test images, in all three simulators. It takes some minutes.
check-fabric: bmcc
	$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/mlut/networks.sh
.PHONY: check-fabric
