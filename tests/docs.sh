# shellcheck shell=bash
# Runs the `sh` blocks of the README and the getting-started page as they are written, each page in
# a stand-in for a fresh clone that has been built. `make check-docs` runs it.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"
need_path "$FASHION"
need_program verilator yosys

# A block that follows "Save this as `NAME`:" is written to that file. Lines that run bootstrap are
# left to .ci/run.
script_of() {
    awk '/^```/ && !open { open = 1; run = $0 == "```sh"; if (file) print "cat >" file " <<\\END"; next }
         /^```/ { if (file) print "END"; open = file = ""; next }
         open && (file || run) && !/^\.\/bootstrap/
         !open && /Save this as `.*`:$/ { file = $NF; gsub(/[`:]/, "", file) }' "$1"
}

for page in README.md docs/getting-started.md; do
    clone=$(mktemp -d -p "$scratch")
    ln -s "$BUILDDIR" "$clone/build"
    ln -s "$SRCDIR/examples" "$clone/examples"
    script_of "$SRCDIR/$page" | sed 's/ && /\n/g' >script.sh
    expect_text "bmcc verify" script.sh
    (cd "$clone" && bash -eux "$scratch/script.sh") || fail "a command in $page failed"
done
