# shellcheck shell=bash
# What is installed: the command, which needs nothing from the source tree; its man page; and its
# completion.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"

MAKEFLAGS='' make -s -C "$BUILDDIR" install-exec install-data DESTDIR="$scratch/root" >/dev/null
installed() { find "$scratch/root" -type f -path "*/$1"; }
bmcc=$(installed bin/bmcc)
"$bmcc" verify "$(installed examples/cnn1.bmn)" --samples 2 >out.txt
expect_text PASS out.txt
"$bmcc" --version | grep -qE '^bmcc [0-9]+\.[0-9]+\.[0-9]+$'

cmp <("$bmcc" help train) <("$bmcc" train --help)

manual=$(installed man1/bmcc.1)
for command in '' train eval run verify report; do
    "$bmcc" $command --help >help.txt
    grep -A1 '^Examples:' help.txt | grep -q "^  bmcc $command" || fail "$command has no example"
    grep -oE -- '^  .{4}--[a-z-]+' help.txt | sed 's/.* --/--/' >options.txt
    while read -r option; do
        expect_text "${option//-/\\-}" "$manual"
        grep -qE -- "${option}[^a-z-]" "$SRCDIR/docs/command-line.md" || fail "the manual lacks $option"
    done <options.txt
done

# shellcheck source=compiler/driver/completion.bash
source "$(installed completions/bmcc)"
# completes EXPECTED WORD...
completes() {
    COMP_WORDS=("$bmcc" "${@:2}") COMP_CWORD=$(($# - 1)) COMPREPLY=()
    _bmcc "$bmcc" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
    [[ ${COMPREPLY[*]} == "$1" ]] || fail "'${*:2}' completes to '${COMPREPLY[*]}', not '$1'"
}
: >vww.onnx
completes 'verify vww.onnx' v
completes --holdout train net.bmn --hol
completes '' net.bmn --hol
completes verilog net.bmn -t v
completes 'cosine constant' train net.bmn --schedule = co
completes '' net.bmn --data ''
