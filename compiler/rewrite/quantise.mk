# The quantiser.

sources += \
	compiler/rewrite/calibrate.c compiler/rewrite/calibrate.h \
	compiler/rewrite/quantise.c compiler/rewrite/quantise.h \
	compiler/rewrite/quantise_arithmetic.c \
	compiler/rewrite/quantise_chain.c compiler/rewrite/quantise_chain.h \
	compiler/rewrite/quantise_deviation.c compiler/rewrite/quantise_deviation.h \
	compiler/rewrite/quantise_equalise.c compiler/rewrite/quantise_equalise.h \
	compiler/rewrite/quantise_format.c compiler/rewrite/quantise_format.h \
	compiler/rewrite/quantise_graph.c compiler/rewrite/quantise_graph.h \
	compiler/rewrite/quantise_layer.c compiler/rewrite/quantise_layer.h \
	compiler/rewrite/quantise_move.c \
	compiler/rewrite/quantise_prepare.c compiler/rewrite/quantise_prepare.h \
	compiler/rewrite/quantise_rules.h \
	compiler/rewrite/quantise_table.c compiler/rewrite/quantise_table.h \
	compiler/rewrite/quantise_tensors.c \
	compiler/rewrite/quantise_widths.c compiler/rewrite/quantise_widths.h \
	compiler/rewrite/quantise_window.c
unit_tests += tests/unit/test_quantise.c
scripts += tests/integer_models.sh tests/integer_shared.sh
scripts += tests/random_integer.sh

.PHONY: check-random
check-random: bmcc$(EXEEXT) tests/onnx/conform$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) GRAPHS=$${GRAPHS:-200} bash $(srcdir)/tests/random_integer.sh
