# Float layers, the float vector layer, and the benchmark.

embedded += runtime/isa/avx2/vf.h runtime/isa/avx512/vf.h runtime/isa/portable/vf.h
embedded += runtime/threads.h
kernels += \
	runtime/kernels/band.h \
	runtime/kernels/matmul_int.h \
	runtime/kernels/nest.h \
	runtime/kernels/panels.h \
	runtime/kernels/pool.h \
	runtime/kernels/product.h \
	runtime/kernels/share.h \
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
	compiler/ops/layer/layer.h \
	compiler/ops/layer/onnx_window.h \
	compiler/ops/layer/product.c compiler/ops/layer/product.h \
	compiler/ops/layer/window.c compiler/ops/layer/window.h \
	compiler/ops/layer/winograd.c \
	compiler/passes/fuse_float.c
unit_tests += tests/unit/test_layer.c
scripts += tests/onnx_layers.sh tests/threads.sh
EXTRA_DIST += tests/onnx/random_layers.py

# `make bench`: tests/bench/bench.sh lists its options. ONNXRUNTIME is the prefix of onnxruntime's C
# library; without one, micromamba fetches conda-forge's into the build folder.
ONNXRUNTIME = $(abs_builddir)/onnxruntime
bench_sources = tests/bench/bench.c tests/bench/peer.c tests/bench/peer.h
EXTRA_DIST += $(bench_sources) tests/bench/bench.sh
CLEANFILES += tests/bench/bench

$(abs_builddir)/onnxruntime/lib/libonnxruntime.so:
	@command -v micromamba >/dev/null || { \
		echo "install micromamba, or run: make bench ONNXRUNTIME=PREFIX" >&2; exit 1; }
	micromamba create -y -q -p $(abs_builddir)/onnxruntime -c conda-forge onnxruntime-cpp

tests/bench/bench: $(bench_sources) bmcc$(EXEEXT) $(ONNXRUNTIME)/lib/libonnxruntime.so
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(COMPILE) $(LDFLAGS) -o $@ $(filter %.c,$^) \
		$(addprefix -isystem $(ONNXRUNTIME)/include/,. onnxruntime onnxruntime/core/session) \
		$(LDADD) -ldl -L$(ONNXRUNTIME)/lib -Wl,-rpath,$(ONNXRUNTIME)/lib -lonnxruntime

.PHONY: bench
bench: tests/bench/bench
	@SRCDIR='$(abs_srcdir)' CC='$(CC)' bash $(srcdir)/tests/bench/bench.sh
	@if printf 'train_cnn2\ntrain_mlp\n' | grep -qE -- "$$MODELS"; then \
		$(MAKE) --no-print-directory bench-training; fi
