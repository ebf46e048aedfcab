# The ONNX importer.

sources += \
	compiler/frontend/onnx/attribute.c \
	compiler/frontend/onnx/file.c \
	compiler/frontend/onnx/format.h \
	compiler/frontend/onnx/import.c \
	compiler/frontend/onnx/importer.h \
	compiler/frontend/onnx/labels.c \
	compiler/frontend/onnx/node.c \
	compiler/frontend/onnx/operator.c \
	compiler/frontend/onnx/order.c \
	compiler/frontend/onnx/ports.c \
	compiler/frontend/onnx/scope.c \
	compiler/frontend/onnx/tensor.c

generated += compiler/frontend/onnx/onnx.pb-c.c compiler/frontend/onnx/onnx.pb-c.h
BUILT_SOURCES += compiler/frontend/onnx/onnx.pb-c.h
EXTRA_DIST += compiler/frontend/onnx/onnx.proto

# A pattern rule, so that one run makes both files.
compiler/%.pb-c.c compiler/%.pb-c.h: compiler/%.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(PROTOC_C) --proto_path=$(srcdir)/compiler --c_out=compiler $(srcdir)/compiler/$*.proto

# BUILT_SOURCES does not hold for a target that is made by name.
$(libbmcc_a_OBJECTS) $(tests_onnx_conform_OBJECTS): | compiler/frontend/onnx/onnx.pb-c.h

test_programs += tests/onnx/conform
tests_onnx_conform_SOURCES = \
	tests/onnx/batch.c tests/onnx/cases.c tests/onnx/conform.c tests/onnx/conform.h \
	tests/onnx/integer_cases.c tests/onnx/programs.c tests/onnx/round_trip.c
tests_onnx_conform_LDADD = $(LDADD) -ldl

scripts += tests/onnx_conformance.sh tests/onnx_graphs.sh tests/onnx_import.sh tests/onnx_shared.sh
EXTRA_DIST += \
	tests/onnx/case_files.py \
	tests/onnx/check_exports.py \
	tests/onnx/dump_node_tests.py \
	tests/onnx/lib.sh \
	tests/onnx/peers.sh \
	tests/onnx/random_graphs.py \
	tests/onnx/random_integer_models.py

.PHONY: check-onnx
check-onnx: bmcc$(EXEEXT) tests/onnx/conform$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/onnx/peers.sh

sources += compiler/frontend/bind.c compiler/frontend/bind.h
