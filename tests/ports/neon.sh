# shellcheck shell=bash
# NEON code under qemu: every operator's examples, then float, integer, BM and binary models, whose
# words must be the portable kernels' bit for bit.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"

models=$SRCDIR/examples/models
if [[ $(uname -m) != aarch64 ]]; then
    expect_error 1 "set \$CC to a compiler" "$BMCC" verify "$models/fashion.onnx" -t simd --isa neon
fi
need_program aarch64-linux-gnu-gcc qemu-aarch64
export CC="aarch64-linux-gnu-gcc -static" CFLAGS="-std=c99 -O2 -Wall -Wextra -Werror"

verify() {
    "$BMCC" verify "$@" -t simd --isa neon --samples 4
}

# The first AArch64 has no dot products, so this also shows that none is used unasked.
export EMULATOR="qemu-aarch64 -cpu cortex-a53"
verify "$models/fashion.onnx"
verify "$models/fashion.onnx" --bm=conv --no-tune
verify "$models/mlp_mnist_binary.onnx"
# These filters are 5, 7 and 9 vectors: both kinds of thin last block, and tiles of three.
echo 'input x: f32[1,3,8,10]
output x - conv(20, 3, pad=1) - relu - conv(28, 3, pad=1) - relu - conv(36, 3, pad=1)' >odd.bmn
verify odd.bmn --int --input-range 0:1 --bits 8
need_path "$BUILDDIR/tests/unit/run"
"$BUILDDIR/tests/unit/run" examples_agree_in_generated_c

need_program clang
CC="clang --target=aarch64-linux-gnu -static -march=armv8.2-a+dotprod" \
    EMULATOR="qemu-aarch64 -cpu cortex-a76" verify "$models/fashion.onnx" --int --input-range 0:1
