# shellcheck shell=bash
# The manual's operator table is what the descriptors say.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"

"$BUILDDIR/build-aux/operator_table" | diff "$SRCDIR/docs/operators.md" - ||
    fail "docs/operators.md is out of date: run make operators"
