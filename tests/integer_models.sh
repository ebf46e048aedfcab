#!/bin/bash
# What users see of the quantiser: fixed widths, overflow in C, and verify on the example networks.
. "$SRCDIR/tests/lib.sh"

echo 'input x: f32[1,6]; output x - fc(5) - tanh - fc(2)' >net.bmn
"$BMCC" net.bmn --int --input-range 0:1 --bits 12 -t ir >ir.txt 2>log.txt
expect_text "12-bit words, 12-bit weights" log.txt
expect_error 1 "no words of up to 8 bits" "$BMCC" net.bmn --int --bits 8
expect_error 1 "--bits needs --int" "$BMCC" net.bmn --bits 8
expect_error 2 "from 2 to 24" "$BMCC" net.bmn --int --bits 1
expect_error 1 "gives all its own word sizes" \
    "$BMCC" "$SRCDIR/examples/models/cnn2_mnist_bm1.onnx" --int --bits 8

# An input far outside the usual scalings is flagged, and the next run clears the flag.
cat >main.c <<'EOF'
#include "net.h"

static int overflows(float value)
{
    static char workspace[NET_WORKSPACE_BYTES];
    float x[NET_INPUT0_COUNT] = {0, 0, value}, y[NET_OUTPUT0_COUNT];
    net_run(x, y, workspace);
    return net_overflowed(workspace);
}

int main(void)
{
    return overflows(255) || !overflows(1e6f) || overflows(-3) || !overflows(-1e4f);
}
EOF
"$BMCC" net.bmn --int 2>/dev/null
cc -std=c99 -Wall -Wextra -Werror main.c net.c -o main -lm
./main || fail "net_overflowed() is wrong"

export CFLAGS=-O0
small=(--dim height=4 --dim width=4 --samples 2)
for network in unet ${EXHAUSTIVE:+resnet22}; do
    for options in --int "--bm --no-tune"; do
        # shellcheck disable=SC2086 # a list of options
        "$BMCC" verify "$SRCDIR/examples/$network.bmn" "${small[@]}" $options >verify.txt
        expect_text "_run_raw against bmcc's model: bit for bit" verify.txt
    done
done
