# The ONNX back end.

sources += \
	backends/onnx/export.c backends/onnx/export.h \
	backends/onnx/exporter.h \
	backends/onnx/integer.c \
	backends/onnx/integer_layers.c \
	backends/onnx/layers.c \
	backends/onnx/layout.c \
	backends/onnx/math.c \
	backends/onnx/move.c \
	backends/onnx/stored.c \
	backends/onnx/writer.c backends/onnx/writer.h
