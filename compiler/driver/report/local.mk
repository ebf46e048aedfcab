# bmcc report, and the proofs and outside checks of the hardware that it describes.

bmcc_SOURCES += \
	compiler/driver/report/fields.c compiler/driver/report/fields.h \
	compiler/driver/report/hardware.c \
	compiler/driver/report/memory.c \
	compiler/driver/report/operations.c \
	compiler/driver/report/report.h \
	compiler/driver/report/tables.c compiler/driver/report/tables.h \
	compiler/driver/report/text.c
sources += \
	backends/resources/count.c \
	backends/resources/family.h \
	backends/resources/resources.h \
	backends/resources/yosys.c backends/resources/yosys.h \
	compiler/ops/paper_cost.c compiler/ops/paper_cost.h
embedded += backends/resources/synth.ys.in
unit_tests += tests/unit/test_paper_cost.c
