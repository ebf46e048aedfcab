# shellcheck shell=bash
# The Cortex-M4 example under qemu, and the report's flash and RAM against `size`.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"
need_program arm-none-eabi-gcc qemu-system-arm python3

models=$SRCDIR/examples/models
example() {
    MAKEFLAGS='' timeout 120 make -s -f "$SRCDIR/examples/cortex-m4/Makefile" "$@" >out.txt 2>&1 ||
        fail "$(cat out.txt)"
}

example
expect_text trousers out.txt
! grep warning: out.txt || fail "the example does not build cleanly"
example verify OPTIONS="--samples 2"
example verify OPTIONS="--samples 2 --bm=conv --no-tune"
expect_text "run_raw against bmcc's model: bit for bit" out.txt

# The estimate was fitted to none of these.
cp "$models"/{fashion,cnn2_mnist_bm,mlp_mnist_binary}.onnx .
python3 "$SRCDIR/tests/ports/footprint.py" "$BMCC" check fashion.onnx \
    "fashion.onnx --int --input-range 0:1" cnn2_mnist_bm.onnx mlp_mnist_binary.onnx ||
    fail "the estimate of flash is out of date: run make footprint"
