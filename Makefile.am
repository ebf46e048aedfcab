# One non-recursive makefile. Each included part adds to these lists:
#
#   sources    compiled into the library that bmcc and the tests link
#   ops        the same, and each `const struct bm_op bm_op_NAME = {` in them joins the registry
#   generated  the same, for sources that the build makes
#   kernels    runtime headers: compiled for each instruction set, and embedded
#   embedded   texts that bm_embedded() returns
#   unit_tests CUnit suites, linked into tests/unit/run
#   scripts    tests that are shell scripts
#   test_programs  programs that those scripts run

common_cppflags = -D_XOPEN_SOURCE=700 -I$(srcdir) -I$(srcdir)/compiler -Icompiler \
	$(patsubst -I%,-isystem %,$(DEPS_CFLAGS))
AM_CPPFLAGS = $(common_cppflags) -I$(srcdir)/runtime/isa/portable
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
LDADD = libbmcc.a $(isa_libraries) $(DEPS_LIBS) -lm
ARFLAGS = cr

BUILT_SOURCES =
CLEANFILES = $(generated) $(kernels:.h=.c)
EXTRA_DIST = $(embedded) $(kernels) $(scripts) build-aux/embed.sh build-aux/kernels.awk \
	build-aux/registry.awk .clang-tidy CHANGELOG.md LICENSE README.md bootstrap docs examples
ops =
unit_tests =
test_programs =
scripts =
generated = compiler/base/embedded_files.c compiler/ops/all_ops.c
kernels = runtime/element.h
embedded = \
	backends/c/harness.in \
	backends/c/header.in \
	runtime/entry.h \
	runtime/half.h \
	runtime/isa/avx2/target.h \
	runtime/isa/avx512/target.h \
	runtime/isa/neon/target.h runtime/isa/neon/vf.h runtime/isa/neon/vi.h \
	runtime/isa/portable/target.h \
	runtime/kernel.h
sources = \
	backends/c/api.c backends/c/api.h \
	backends/c/emit.c backends/c/emit.h \
	backends/c/harness.c backends/c/harness.h \
	backends/c/literal.c backends/c/literal.h \
	backends/c/paste.c backends/c/paste.h \
	compiler/base/context.c compiler/base/context.h \
	compiler/base/embedded.h \
	compiler/base/files.c compiler/base/files.h \
	compiler/base/input.c compiler/base/input.h \
	compiler/base/process.c compiler/base/process.h \
	compiler/base/random.h \
	compiler/base/text.c compiler/base/text.h \
	compiler/base/whole.h \
	compiler/exec/adapter.h \
	compiler/exec/compare.c compiler/exec/compare.h \
	compiler/exec/interpret.c compiler/exec/interpret.h \
	compiler/exec/memory.c compiler/exec/memory.h compiler/exec/noise.h \
	compiler/exec/program.c compiler/exec/program.h \
	compiler/frontend/frontend.h \
	compiler/ir/attr.c compiler/ir/attr.h \
	compiler/ir/constant.c \
	compiler/ir/elements.c compiler/ir/elements.h \
	compiler/ir/graph.c compiler/ir/graph.h \
	compiler/ir/op.c compiler/ir/op.h \
	compiler/ir/type.c compiler/ir/type.h \
	compiler/ir/verify.c compiler/ir/verify.h \
	compiler/ops/cost.c compiler/ops/cost.h \
	compiler/ops/lower.c compiler/ops/lower.h \
	compiler/ops/registry.c compiler/ops/registry.h \
	compiler/train/predict.c compiler/train/predict.h
kernels += runtime/kernels/copy_bytes.h

include compiler/ops/math/local.mk
include compiler/ops/move/local.mk
include compiler/ops/layer/local.mk
include compiler/ops/integer/local.mk
include compiler/passes/local.mk
include compiler/data/local.mk
include compiler/frontend/onnx/local.mk
include compiler/frontend/dsl/local.mk
include compiler/train/local.mk
include compiler/train/ranks.mk
include compiler/rewrite/local.mk
include compiler/rewrite/quantise.mk
include backends/verilog/local.mk
include backends/mlut/local.mk
include backends/onnx/local.mk
include compiler/driver/local.mk
include tests/fuzz/local.mk
include tests/local.mk

noinst_LIBRARIES = libbmcc.a $(isa_libraries)
libbmcc_a_SOURCES = $(sources) $(ops)
nodist_libbmcc_a_SOURCES = $(generated) $(kernels:.h=.c)

# The library holds the portable kernels; these are the same text on other vector layers.
isa_libraries =
if X86_64
isa_libraries += libavx2.a libavx512.a
nodist_libavx2_a_SOURCES = $(kernels:.h=.c)
libavx2_a_CPPFLAGS = $(common_cppflags) -I$(srcdir)/runtime/isa/avx2 -DBM_ISA=avx2
nodist_libavx512_a_SOURCES = $(kernels:.h=.c)
libavx512_a_CPPFLAGS = $(common_cppflags) -I$(srcdir)/runtime/isa/avx512 -DBM_ISA=avx512
endif
if AARCH64
isa_libraries += libneon.a
nodist_libneon_a_SOURCES = $(kernels:.h=.c)
libneon_a_CPPFLAGS = $(common_cppflags) -I$(srcdir)/runtime/isa/neon -DBM_ISA=neon
endif

$(kernels:.h=.c): %.c: %.h build-aux/kernels.awk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(AWK) -v header=$*.h -f $(srcdir)/build-aux/kernels.awk $< >$@.new && mv $@.new $@

compiler/ops/all_ops.c: $(ops) build-aux/registry.awk Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	(cd $(srcdir) && $(AWK) -f build-aux/registry.awk $(ops) </dev/null) >$@.new && mv $@.new $@

compiler/base/embedded_files.c: $(embedded) $(kernels) build-aux/embed.sh Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	(cd $(srcdir) && $(SHELL) build-aux/embed.sh $(embedded) $(kernels)) >$@.new && mv $@.new $@

test_programs += build-aux/operator_table
operators: build-aux/operator_table
	build-aux/operator_table >$(srcdir)/docs/operators.md
.PHONY: operators

# `make tidy` runs clang-tidy on every hand-written source, and on the kernels through their
# adapters. A stamp records each pass, so that only what has changed is read again.
CLANG_TIDY = clang-tidy
tidied = $(filter-out $(generated),$(filter %.c,$(sort $(SOURCES))))
tidy: $(tidied:%.c=tidy/%.ok)
tidy/%.ok: %.c .clang-tidy | $(BUILT_SOURCES)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(CLANG_TIDY) --quiet --config-file=$(srcdir)/.clang-tidy $< -- \
		$(DEFS) -I. $(AM_CPPFLAGS) $(mpi_cppflags) $(AM_CFLAGS) 2>$@.log && mv $@.log $@
clean-local:
	rm -rf tidy hx8k_build
.PHONY: tidy
