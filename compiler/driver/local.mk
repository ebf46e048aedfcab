# The bmcc command, and what is installed with it.

bin_PROGRAMS = bmcc
bmcc_SOURCES = \
	compiler/driver/command_table.c \
	compiler/driver/commands.h \
	compiler/driver/compile.c \
	compiler/driver/eval.c \
	compiler/driver/help.c \
	compiler/driver/main.c \
	compiler/driver/model.c compiler/driver/model.h \
	compiler/driver/option_table.c compiler/driver/option_table.h \
	compiler/driver/option_value.c compiler/driver/option_value.h \
	compiler/driver/options.c compiler/driver/options.h \
	compiler/driver/picture.c compiler/driver/picture.h \
	compiler/driver/report.c \
	compiler/driver/run.c \
	compiler/driver/tensor_file.c compiler/driver/tensor_file.h \
	compiler/driver/train.c \
	compiler/driver/verify.c
include compiler/driver/report/local.mk

completiondir = $(datadir)/bash-completion/completions
completion_DATA = completion/bmcc
completion/bmcc: compiler/driver/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp $(srcdir)/compiler/driver/completion.bash $@

# The man page is made from bmcc's own help, so a cross build has none.
if !CROSS_COMPILING
man1_MANS = bmcc.1
endif
bmcc.1: bmcc$(EXEEXT) build-aux/manual.awk
	$(AM_V_GEN)for command in '' train eval run verify report; do ./bmcc $$command --help; done | \
	$(AWK) -v version='$(VERSION)' -v docdir='$(docdir)' -f $(srcdir)/build-aux/manual.awk >$@.new && \
	mv $@.new $@

CLEANFILES += bmcc.1 completion/bmcc
EXTRA_DIST += build-aux/manual.awk compiler/driver/completion.bash

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)/docs' '$(DESTDIR)$(docdir)/examples'
	$(INSTALL_DATA) $(srcdir)/README.md $(srcdir)/LICENSE '$(DESTDIR)$(docdir)'
	$(INSTALL_DATA) $(srcdir)/docs/*.* '$(DESTDIR)$(docdir)/docs'
	$(INSTALL_DATA) $(srcdir)/examples/*.bmn '$(DESTDIR)$(docdir)/examples'
uninstall-local:
	rm -rf '$(DESTDIR)$(docdir)/docs' '$(DESTDIR)$(docdir)/examples'
	rm -f '$(DESTDIR)$(docdir)/README.md' '$(DESTDIR)$(docdir)/LICENSE'
