# Generated C on other processors.

scripts += tests/ports/neon.sh tests/ports/vector_layers.sh
EXTRA_DIST += tests/ports/vector_layer.c

sources += backends/c/footprint.c backends/c/footprint.h backends/c/footprint_table.h
scripts += tests/ports/cortex_m4.sh
EXTRA_DIST += tests/ports/footprint.py

# Fits the report's estimate of code again, after kernels have changed.
.PHONY: footprint
footprint: bmcc$(EXEEXT)
	python3 $(srcdir)/tests/ports/footprint.py bmcc$(EXEEXT) fit >footprint.new
	mv footprint.new $(srcdir)/backends/c/footprint_table.h
