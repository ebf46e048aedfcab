sources += \
	compiler/ops/train/binarise.h \
	compiler/rewrite/layer_names.c compiler/rewrite/layer_names.h \
	compiler/rewrite/mlutnet.c compiler/rewrite/mlutnet.h compiler/rewrite/mlutnet_options.h \
	compiler/rewrite/mlutnet_harden.c \
	compiler/rewrite/mlutnet_plan.c compiler/rewrite/mlutnet_plan.h \
	compiler/rewrite/mlutnet_shape.c compiler/rewrite/mlutnet_shape.h
ops += compiler/ops/train/binarise.c
kernels += runtime/kernels/binarise.h
unit_tests += tests/unit/test_mlutnet.c
scripts += tests/mlutnet.sh
EXTRA_DIST += tests/fashion_lib.sh tests/reproduce/bm.rows tests/reproduce/mlutnet.rows

sources += \
	compiler/rewrite/bm.c compiler/rewrite/bm.h \
	compiler/rewrite/bm_format.c \
	compiler/rewrite/bm_group.c \
	compiler/rewrite/bm_hints.c compiler/rewrite/bm_hints.h \
	compiler/rewrite/bm_lanes.c compiler/rewrite/bm_lanes.h \
	compiler/rewrite/bm_layer.c compiler/rewrite/bm_layer.h \
	compiler/rewrite/bm_need.c compiler/rewrite/bm_need.h \
	compiler/rewrite/bm_observe.c compiler/rewrite/bm_observe.h \
	compiler/rewrite/bm_plan.c compiler/rewrite/bm_plan.h \
	compiler/rewrite/bm_prune.c compiler/rewrite/bm_prune.h \
	compiler/rewrite/bm_select.c compiler/rewrite/bm_select.h \
	compiler/rewrite/bm_shrink.c compiler/rewrite/bm_shrink.h \
	compiler/rewrite/bm_student.c compiler/rewrite/bm_student.h \
	compiler/rewrite/bm_transposed.c compiler/rewrite/bm_transposed.h \
	compiler/rewrite/bm_tune.c compiler/rewrite/bm_tune.h
scripts += tests/bm_deep.sh tests/bm_shared.sh
