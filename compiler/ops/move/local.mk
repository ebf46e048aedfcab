ops += \
	compiler/ops/move/concat.c \
	compiler/ops/move/gather.c \
	compiler/ops/move/onnx_fill.c \
	compiler/ops/move/onnx_index.c \
	compiler/ops/move/onnx_resize.c \
	compiler/ops/move/onnx_shape.c \
	compiler/ops/move/onnx_slice.c \
	compiler/ops/move/reshape.c \
	compiler/ops/move/slice.c \
	compiler/ops/move/transpose.c
sources += \
	compiler/ops/move/move.h \
	compiler/ops/move/transpose_bytes.c \
	compiler/ops/move/view.c compiler/ops/move/view.h
kernels += \
	runtime/kernels/indexed.h \
	runtime/kernels/strided.h \
	runtime/kernels/transpose_bytes.h
