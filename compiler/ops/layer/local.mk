# Float layers, the float vector layer, and the benchmark.

embedded += runtime/isa/avx2/vf.h runtime/isa/avx512/vf.h runtime/isa/portable/vf.h
embedded += runtime/threads.h
kernels += \
	runtime/kernels/band.h \
	runtime/kernels/depthwise.h \
	runtime/kernels/matmul_int.h \
	runtime/kernels/nest.h \
	runtime/kernels/panels.h \
	runtime/kernels/planar_conv.h \
	runtime/kernels/pool.h \
	runtime/kernels/product.h \
	runtime/kernels/row_product.h \
	runtime/kernels/share.h \
	runtime/kernels/toom_cook.h \
	runtime/kernels/transpose.h \
	runtime/kernels/winograd.h
ops += \
	compiler/ops/layer/conv.c \
	compiler/ops/layer/einsum.c \
	compiler/ops/layer/matmul.c \
	compiler/ops/layer/onnx_conv.c \
	compiler/ops/layer/onnx_pool.c \
	compiler/ops/layer/pool.c
sources += \
	compiler/ops/layer/conv.h \
	compiler/ops/layer/conv_grad.c \
	compiler/ops/layer/conv_lower.c \
	compiler/ops/layer/depthwise.c \
	compiler/ops/layer/layer.h \
	compiler/ops/layer/onnx_window.h \
	compiler/ops/layer/planar_conv.c \
	compiler/ops/layer/product.c compiler/ops/layer/product.h \
	compiler/ops/layer/row_product.c \
	compiler/ops/layer/window.c compiler/ops/layer/window.h \
	compiler/ops/layer/winograd.c \
	compiler/passes/constant_channels.c \
	compiler/passes/float_layout.c \
	compiler/passes/fuse_float.c compiler/passes/fuse_float.h
unit_tests += tests/unit/test_layer.c
scripts += tests/onnx_layers.sh tests/threads.sh
EXTRA_DIST += tests/onnx/random_layers.py
sources += compiler/ops/layer/fold_work.h
