# shellcheck shell=bash
# Shared by the test scripts, which `make check` gives BMCC, SRCDIR and BUILDDIR. A script runs in
# a scratch folder of its own, and stops at the first command that fails.
set -euo pipefail

SHARED=${SHARED:-$SRCDIR/../shared}
FASHION=/usr/share/datasets/fashion-mnist
export SHARED FASHION
python=${PYTHON:-python3}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

skip() {
    echo "SKIP: $*" >&2
    exit 77
}

# need_path PATH... and need_program NAME... skip the test where one is absent.
need_path() {
    for path; do [[ -e $path ]] || skip "$path is absent"; done
}

need_program() {
    for program; do command -v "$program" >/dev/null || skip "$program is not installed"; done
}

# has_modules NAME...: whether $python has them. A mere folder does not count, since Debian's
# libonnx-testdata makes one that `import onnx` accepts.
has_modules() {
    "$python" -c 'import importlib, sys
sys.exit(not all(importlib.import_module(name).__file__ for name in sys.argv[1:]))' "$@" 2>/dev/null
}

need_modules() {
    has_modules "$@" || skip "$python lacks one of: $*"
}

# expect_text TEXT FILE
expect_text() {
    grep -qF -- "$1" "$2" || fail "expected '$1' in: $(cat "$2")"
}

# expect_error STATUS TEXT COMMAND...: the command exits with STATUS and says TEXT on stderr.
expect_error() {
    local want=$1 text=$2 status=0
    shift 2
    "$@" >stdout.txt 2>stderr.txt || status=$?
    [[ $status == "$want" ]] || fail "$* exited with $status, not $want: $(cat stderr.txt)"
    expect_text "$text" stderr.txt
}
