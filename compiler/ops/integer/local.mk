# The integer model, its kernels, and models that come quantised.

ops += \
	compiler/ops/integer/binary.c \
	compiler/ops/integer/bmconv.c \
	compiler/ops/integer/bmconv_planes.c \
	compiler/ops/integer/connect.c \
	compiler/ops/integer/convert.c \
	compiler/ops/integer/onnx_integer.c \
	compiler/ops/integer/onnx_linear.c \
	compiler/ops/integer/onnx_qlinear.c \
	compiler/ops/integer/planes.c \
	compiler/ops/integer/qconv.c \
	compiler/ops/integer/qonnx.c \
	compiler/ops/integer/qsoftmax.c \
	compiler/ops/integer/qtable.c \
	compiler/ops/integer/rescale.c
sources += \
	compiler/ops/integer/binary.h \
	compiler/ops/integer/dot_layer.c compiler/ops/integer/dot_layer.h \
	compiler/ops/integer/elementwise.h \
	compiler/ops/integer/integer.h \
	compiler/ops/integer/linear.h \
	compiler/ops/integer/planes.h \
	compiler/ops/integer/qconv_binary.c \
	compiler/ops/integer/qconv_depthwise.c \
	compiler/ops/integer/qconv_runs.c \
	compiler/ops/integer/qconv_vector.c \
	compiler/ops/integer/step_pairs.c \
	compiler/ops/integer/qconv_winograd.c \
	compiler/ops/integer/raw.c \
	compiler/ops/integer/result.c compiler/ops/integer/result.h \
	compiler/ops/integer/vector.h \
	compiler/passes/binary_layers.c \
	compiler/passes/fuse_integer.c \
	compiler/passes/integer_form.c compiler/passes/integer_form.h \
	compiler/passes/integer_layers.c \
	compiler/passes/split_wide_layers.c compiler/passes/split_wide_layers.h \
	compiler/passes/thresholds.c compiler/passes/thresholds.h
kernels += \
	runtime/kernels/bmconv.h \
	runtime/kernels/bmconv_lanes.h \
	runtime/kernels/bmconv_planes.h \
	runtime/kernels/byte_planes.h \
	runtime/kernels/byte_vector.h \
	runtime/kernels/code_planes.h \
	runtime/kernels/connect.h \
	runtime/kernels/qconv.h \
	runtime/kernels/qconv_binary.h \
	runtime/kernels/qconv_depthwise.h \
	runtime/kernels/qconv_runs.h \
	runtime/kernels/qconv_vector.h \
	runtime/kernels/qconv_winograd.h \
	runtime/kernels/qmean.h \
	runtime/kernels/qsoftmax.h \
	runtime/kernels/qtable.h \
	runtime/kernels/quantize.h \
	runtime/kernels/rescale.h \
	runtime/kernels/signs.h \
	runtime/kernels/word_image.h \
	runtime/kernels/word_patch.h \
	runtime/kernels/word_result.h \
	runtime/kernels/word_stage.h
embedded += \
	runtime/isa/avx2/vi.h \
	runtime/isa/avx512/vi.h \
	runtime/isa/portable/vi.h \
	runtime/kernels/branch_list.h \
	runtime/kernels/branch_tally.h \
	runtime/kernels/dot_tile.h \
	runtime/kernels/word_vector.h
unit_tests += tests/unit/test_integer.c
scripts += tests/binary_layers.sh tests/quantised_models.sh tests/quantised_shared.sh
EXTRA_DIST += tests/quantised/make_models.py
