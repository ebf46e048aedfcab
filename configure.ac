AC_INIT([bmcc], [0.1.0])
AC_CONFIG_SRCDIR([compiler/ir/graph.h])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects no-define -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_AWK

AC_DEFUN([BM_NEED_PROG], [
    AC_CHECK_PROG([$1], [$2], [$2])
    AS_IF([test -z "$$1"], [AC_MSG_ERROR([$2 is missing: install $3, or run ./bootstrap])])
])
BM_NEED_PROG([FLEX], [flex], [flex])
BM_NEED_PROG([BISON], [bison], [bison])
BM_NEED_PROG([PROTOC_C], [protoc-c], [protobuf-c-compiler])

PKG_CHECK_MODULES([DEPS], [glib-2.0 >= 2.72 libprotobuf-c zlib jansson stb libzip])
PKG_CHECK_MODULES([CUNIT], [cunit], [have_cunit=yes], [have_cunit=no])
AM_CONDITIONAL([HAVE_CUNIT], [test $have_cunit = yes])

AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
AS_IF([test "$host_cpu" = x86_64], [AC_DEFINE([BM_X86_64])])
AM_CONDITIONAL([AARCH64], [test "$host_cpu" = aarch64])
AS_IF([test "$host_cpu" = aarch64], [AC_DEFINE([BM_AARCH64])])

AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi], [let mpirun share out bmcc train])])
PKG_CHECK_MODULES([MPI], [mpi-c], [have_mpi=yes],
    [PKG_CHECK_MODULES([MPI], [mpich], [have_mpi=yes], [have_mpi=no])])
AS_IF([test "$with_mpi,$have_mpi" = yes,no],
    [AC_MSG_ERROR([MPI is missing: install libopenmpi-dev, or set MPI_CFLAGS and MPI_LIBS])])
AM_CONDITIONAL([HAVE_MPI], [test $have_mpi = yes])
AM_CONDITIONAL([WITH_MPI], [test "$with_mpi" = yes])

AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [make warnings errors])],
    [AS_IF([test "$enableval" = yes], [WERROR=-Werror])])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
