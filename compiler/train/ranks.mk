# `mpirun bmcc train`. Wherever MPI is found, the tests link a bmcc with it from the same objects.

sources += compiler/train/ranks.h compiler/train/ranks_alone.c
scripts += tests/ports/mpi.sh
mpi_cppflags = $(patsubst -I%,-isystem %,$(MPI_CFLAGS))
CLEANFILES += libranks.a

if HAVE_MPI
EXTRA_LIBRARIES = libranks.a
libranks_a_SOURCES = compiler/train/ranks_mpi.c
libranks_a_CPPFLAGS = $(AM_CPPFLAGS) $(mpi_cppflags)
test_programs += tests/ports/bmcc_mpi
tests_ports_bmcc_mpi_SOURCES = $(bmcc_SOURCES)
tests_ports_bmcc_mpi_LDADD = libranks.a $(LDADD) $(MPI_LIBS)
endif

if WITH_MPI
bmcc_LDADD = libranks.a $(LDADD) $(MPI_LIBS)
else
bmcc_LDADD = $(LDADD)
endif
