# shellcheck shell=bash
# Inputs that once crashed or hung a fuzzer's target. Each file's name starts with the target's.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"
shopt -s nullglob
for target in onnx dsl data; do
    timeout 100 "$BUILDDIR/tests/fuzz/replay_$target" "$SRCDIR/tests/fuzz/found/$target"-*
done
