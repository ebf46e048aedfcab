# shellcheck shell=bash
# The BM rewrite of a deep network, across every kind of joint, on a slice of Fashion-MNIST.
# shellcheck source=tests/fashion_lib.sh
source "$SRCDIR/tests/fashion_lib.sh"

cat >deep.bmn <<'END'
input image: f32[1, 1, 28, 28]
block before(x) = x - batchnorm - relu - conv(12, 3, pad=1)
block after(x) = x - conv(12, 3, pad=1) - batchnorm - relu
a = image - conv(12, 4, stride=3) - batchnorm - relu - maxpool(2, 2)
b = (a - after - before) + a
c = ((b - before - before) + b) - relu
output c - avgpool(2, 2) - after - upsample(2) - concat(c) - after - fc(10) - softmax
END
"$BMCC" train deep.bmn --data data --epochs 4 -o deep.onnx >train.txt 2>progress.txt
at_least 'test accuracy:' 76 train.txt

# rewrite OPTIONS...: into bm.onnx, with the summary in bm.txt.
rewrite() {
    "$BMCC" deep.onnx --bm=conv --data data "$@" -t onnx -o bm.onnx >bm.txt 2>progress.txt ||
        fail "$(cat progress.txt)"
    [[ $(grep -c '^conv.* BM, ' bm.txt) == 7 ]] || fail "$(cat bm.txt)"
    "$BMCC" eval bm.onnx --data data >eval.txt
    expect_text "accuracy after: $(sed -n 's/^accuracy: //p' eval.txt)" bm.txt
}

# Short branches, which then shrink.
rewrite --epochs 4 --max-drop 12
at_least 'accuracy after:' 66 bm.txt
at_least 'of the products, at' 8 bm.txt
expect_text 'there is room to spare' progress.txt
"$BMCC" verify bm.onnx -t c --data data >verify.txt

# Long ones, which are annealed.
rewrite --epochs 4 --branches 1 --keep 0.3 --max-drop 20
at_least 'accuracy after:' 62 bm.txt
