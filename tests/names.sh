# shellcheck shell=bash
# A model's names stay text in C, Verilog, Makefiles, JSON and dot, and so does its file's name.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"
need_modules onnx
need_program iverilog yosys make

# shellcheck disable=SC2016 # it must not be expanded, here or anywhere
file='é $(touch run) `touch run`; a"b.onnx'
"$python" "$SRCDIR/tests/names.py" write "$file"

for target in c simd ir onnx; do
    "$BMCC" verify "$file" -t $target >out.txt
    expect_text PASS out.txt
done
"$BMCC" "$file" --name net -o 'c é'
cc -std=c99 -Wall -Wextra -Werror -fsyntax-only 'c é/net.c'

rtl="rtl é \$x"
"$BMCC" "$file" -t verilog --input-range 0:1 -o "$rtl"
make -s -C "$rtl" sim SIM=icarus >out.txt
[[ $(tail -n 1 out.txt) == PASS ]] || fail "$(cat out.txt)"
"$python" "$SRCDIR/tests/names.py" manifest "$rtl"/*.json
"$BMCC" report "$file" --json >report.json
"$python" "$SRCDIR/tests/names.py" report report.json

"$BMCC" "$file" -t dot >net.dot
if command -v dot >/dev/null; then
    dot -Tplain net.dot >plain.txt
    [[ $(grep -c '^node injected' plain.txt) == 0 ]] || fail "a name made a node"
fi
[[ -z $(find . -name run) ]] || fail "a name was run as a command"
