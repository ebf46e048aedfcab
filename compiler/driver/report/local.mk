# bmcc report, and the proofs and outside checks of the hardware that it describes.

bmcc_SOURCES += \
	compiler/driver/report/fields.c compiler/driver/report/fields.h \
	compiler/driver/report/hardware.c \
	compiler/driver/report/memory.c \
	compiler/driver/report/operations.c \
	compiler/driver/report/page.c compiler/driver/report/page.h \
	compiler/driver/report/page_curves.c \
	compiler/driver/report/page_figures.c \
	compiler/driver/report/page_graph.c \
	compiler/driver/report/report.h \
	compiler/driver/report/scores.c \
	compiler/driver/report/tables.c compiler/driver/report/tables.h \
	compiler/driver/report/text.c
sources += \
	backends/resources/count.c \
	backends/resources/estimate.c \
	backends/resources/estimate_layers.c \
	backends/resources/estimate_memories.c \
	backends/resources/estimate_parameters.c \
	backends/resources/estimator.h \
	backends/resources/family.h \
	backends/resources/resources.h \
	backends/resources/yosys.c backends/resources/yosys.h \
	compiler/ops/paper_cost.c compiler/ops/paper_cost.h \
	compiler/train/confusion.c compiler/train/confusion.h
embedded += \
	backends/resources/synth.ys.in \
	compiler/driver/report/page.css \
	compiler/driver/report/page.html.in
unit_tests += tests/unit/test_paper_cost.c
EXTRA_DIST += tests/report/estimates.sh tests/report/page.py
scripts += tests/formal/axi_client.sh tests/formal/handshakes.sh \
	tests/report/page.sh tests/report/text.sh
EXTRA_DIST += tests/formal/axi_client.py tests/formal/modules.toml tests/formal/prove.py \
	tests/formal/rules.v

# The estimates against Yosys, on trained models. It takes some minutes.
check-estimates: bmcc
	$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/report/estimates.sh
.PHONY: check-estimates
