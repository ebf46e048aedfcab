sources += compiler/ops/math/activation.h \
	compiler/ops/math/algebra.c compiler/ops/math/algebra.h compiler/ops/math/math.h
ops += \
	compiler/ops/math/activation.c \
	compiler/ops/math/binary.c \
	compiler/ops/math/cast.c \
	compiler/ops/math/libm.c \
	compiler/ops/math/normalise.c \
	compiler/ops/math/onnx_arithmetic.c \
	compiler/ops/math/onnx_elementwise.c \
	compiler/ops/math/onnx_loss.c \
	compiler/ops/math/onnx_ml.c \
	compiler/ops/math/onnx_norm.c \
	compiler/ops/math/onnx_recurrent.c \
	compiler/ops/math/onnx_reduce.c \
	compiler/ops/math/onnx_series.c \
	compiler/ops/math/onnx_training.c \
	compiler/ops/math/reduce.c \
	compiler/ops/math/unary.c
kernels += \
	runtime/kernels/arithmetic.h \
	runtime/kernels/batch_norm.h \
	runtime/kernels/binary.h \
	runtime/kernels/binary_scalar.h \
	runtime/kernels/cast.h \
	runtime/kernels/operands.h \
	runtime/kernels/reduce.h \
	runtime/kernels/scan.h \
	runtime/kernels/softmax.h \
	runtime/kernels/top_k.h \
	runtime/kernels/unary.h \
	runtime/kernels/unary_scalar.h
embedded += runtime/kernels/vector_math.h
unit_tests += tests/unit/test_math.c
