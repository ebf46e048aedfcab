# shellcheck shell=bash
# Models past a limit are refused, with the reason, and nothing is written.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"
python=${PYTHON:-python3}
"$python" -c 'import onnx' 2>/dev/null || skip "$python lacks onnx"

"$python" "$SRCDIR/tests/hostile.py" >cases.txt
[[ -s cases.txt ]] || fail "there are no cases"
while read -r model words; do
    expect_error 1 "$words" "$BMCC" "$model" -o out
done <cases.txt
[[ ! -e out ]] || fail "a refusal left a folder"
