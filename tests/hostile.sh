# shellcheck shell=bash
# Models past a limit are refused, with the reason, and nothing is written.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"
need_modules onnx

"$python" "$SRCDIR/tests/hostile.py" >cases.txt
[[ -s cases.txt ]] || fail "there are no cases"
while read -r model words; do
    expect_error 1 "$words" "$BMCC" "$model" -o out
done <cases.txt
echo 'input x: f32[1, 1, 8192, 8192]; output x - relu' >wide.bmn
expect_error 1 "calibration's limit" "$BMCC" wide.bmn -t verilog -o out
[[ ! -e out ]] || fail "a refusal left a folder"
