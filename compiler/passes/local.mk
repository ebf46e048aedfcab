sources += \
	compiler/passes/absorb_transpose.c \
	compiler/passes/axes.c compiler/passes/axes.h \
	compiler/passes/drop_dropout.c \
	compiler/passes/drop_identities.c \
	compiler/passes/expand_batch_norm.c \
	compiler/passes/fold_affine.c \
	compiler/passes/fold_pad.c \
	compiler/passes/merge_duplicates.c \
	compiler/passes/merge_moves.c \
	compiler/passes/own_parameters.c \
	compiler/passes/pass.c compiler/passes/pass.h \
	compiler/passes/passes.h \
	compiler/passes/pipeline.c compiler/passes/pipeline.h \
	compiler/passes/rebatch.c compiler/passes/rebatch.h \
	compiler/passes/sink_reshapes.c \
	compiler/passes/sink_transposes.c compiler/passes/sink_transposes.h
unit_tests += tests/unit/test_passes.c
EXTRA_DIST += tests/passes
