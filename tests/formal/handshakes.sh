# shellcheck shell=bash
# The handshake rules of every stream module, proved; and that each rule can fail.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"
need_program yosys yosys-abc
[[ ${BUILD_CFLAGS:-} != *-fsanitize* ]] || skip "the proofs run none of bmcc's code"

need_modules tomllib
"$python" "$SRCDIR/tests/formal/prove.py"
