# The DSL, and the printers that show a graph: as text in the DSL's core, and as a picture.

dsl = compiler/frontend/dsl

sources += \
	backends/dot/dot.c backends/dot/dot.h \
	compiler/frontend/dsl/arithmetic.c \
	compiler/frontend/dsl/builtin.c \
	compiler/frontend/dsl/call.c \
	compiler/frontend/dsl/constant.c \
	compiler/frontend/dsl/eval.h \
	compiler/frontend/dsl/expression.c \
	compiler/frontend/dsl/import.c \
	compiler/frontend/dsl/names.c \
	compiler/frontend/dsl/operator.c \
	compiler/frontend/dsl/ports.c \
	compiler/frontend/dsl/reader.c compiler/frontend/dsl/reader.h \
	compiler/frontend/dsl/statement.c \
	compiler/frontend/dsl/syntax.h \
	compiler/frontend/dsl/value.c compiler/frontend/dsl/value.h \
	compiler/frontend/dsl/weights.c \
	compiler/ir/print.c compiler/ir/print.h
generated += compiler/frontend/dsl/lexer.c compiler/frontend/dsl/parser.c
embedded += compiler/frontend/dsl/prelude.bmn

BUILT_SOURCES += $(dsl)/parser.h
CLEANFILES += $(dsl)/parser.h
EXTRA_DIST += $(dsl)/lexer.l $(dsl)/parser.y

$(dsl)/lexer.c: $(dsl)/lexer.l
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(FLEX) -o $@ $<

# A pattern rule, because one run makes both files.
%/dsl/parser.c %/dsl/parser.h: %/dsl/parser.y
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(BISON) -Wall -Wno-precedence $(WERROR) --defines=$(dsl)/parser.h -o $(dsl)/parser.c $<

$(dsl)/lexer.$(OBJEXT) $(dsl)/reader.$(OBJEXT): $(dsl)/parser.h
EXTRA_DIST += \
	examples/cnn1.bmn examples/cnn2.bmn examples/cnn3.bmn examples/cnn4.bmn \
	examples/mlp.bmn examples/resnet22.bmn examples/unet.bmn

unit_tests += tests/unit/test_dsl.c tests/unit/test_dsl_errors.c tests/unit/test_print.c
scripts += tests/dsl.sh
