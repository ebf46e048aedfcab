# shellcheck shell=bash
# The fuzzers' targets on sound files, whole and cut short at many places. A target aborts on a
# refusal that has no message, and a sanitized build on any fault of memory.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"

# replay TARGET FILE STEP
replay() {
    local size cuts=()
    size=$(wc -c <"$2")
    for (( ; size > 0; size -= $3)); do
        head -c "$size" "$2" >"$1-$size"
        cuts+=("$1-$size")
    done
    "$BUILDDIR/tests/fuzz/replay_$1" "${cuts[@]}" >done.txt || fail "$1 failed on $(tail -n 1 done.txt)"
    [[ $(wc -l <done.txt) == "${#cuts[@]}" ]] || fail "$1 stopped early"
}

echo 'input x: f32[1, 1, 4, 4]; output x - conv(2, 3) - relu - fc(3) - softmax' >net.bmn
"$BMCC" net.bmn -t onnx -o net.onnx
"$BMCC" net.bmn --int -t ir -o net.ir
printf '\0\n--file a\0\0\x08\x03\0\0\0\x01\0\0\0\x04\0\0\0\x04%016d' 0 >samples
printf '\n--file b\0\0\x08\x01\0\0\0\x01\x02' >>samples

replay onnx net.onnx 11
replay dsl net.ir 37
replay data samples 1
