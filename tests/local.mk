# Tests. A script that exits with status 77 is shown as skipped.

unit_tests += tests/unit/test_core.c tests/unit/test_examples.c
scripts += tests/c_api.sh tests/cli.sh tests/files.sh tests/hostile.sh tests/imports.sh
scripts += tests/install.sh tests/names.sh tests/operator_table.sh tests/rtl/user_driver.sh
EXTRA_DIST += tests/lib.sh tests/docs.sh tests/names.py tests/hostile.py
EXTRA_DIST += tests/bench/scale.py tests/rtl/user_driver.py

TESTS = $(scripts)
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = \
	export BMCC='$(abs_builddir)/bmcc' SRCDIR='$(abs_srcdir)' BUILDDIR='$(abs_builddir)' \
		BUILD_CFLAGS='$(CFLAGS)';

check_PROGRAMS = $(test_programs)
if HAVE_CUNIT
TESTS += tests/unit/run
check_PROGRAMS += tests/unit/run
tests_unit_run_SOURCES = tests/unit/main.c tests/unit/unit.h $(unit_tests)
tests_unit_run_LDADD = $(LDADD) $(CUNIT_LIBS)
endif

include tests/bench/local.mk
include tests/ports/local.mk

# The commands in the README and the getting-started page take a few minutes.
.PHONY: check-docs
check-docs: all
	@$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/docs.sh
