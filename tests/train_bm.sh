# shellcheck shell=bash
# bmcc train, then the BM rewrite and its options, on a slice of Fashion-MNIST.
# shellcheck source=tests/fashion_lib.sh
source "$SRCDIR/tests/fashion_lib.sh"

cat >net.bmn <<'END'
input image: f32[1, 1, 28, 28]
output image - conv(8, 5, 5, stride=2) - batchnorm - relu - maxpool(2, 2)
    - conv(12, 3, 3) - relu - dropout(0.1) - fc(10) - softmax
END

"$BMCC" train net.bmn --data data --epochs 4 -o net.onnx >train.txt 2>progress.txt
at_least 'test accuracy:' 74 train.txt
expect_text 'epoch 4 of 4' progress.txt
"$BMCC" train net.bmn --data data --epochs 1 -o once.onnx &>/dev/null
"$BMCC" train net.bmn --data data --epochs 1 -o again.onnx &>/dev/null
cmp once.onnx again.onnx

# rewrite OPTIONS...: into bm.onnx, with the summary in bm.txt.
rewrite() {
    "$BMCC" net.onnx "$@" -t onnx -o bm.onnx >bm.txt 2>progress.txt || fail "$(cat progress.txt)"
}

# Tuning brings the accuracy back, and the figure is that of the file.
rewrite --bm --keep 0.3 --data data --epochs 4 --max-drop 5
at_least 'accuracy after:' 72 bm.txt
at_least 'of the products, at' 8 bm.txt
expect_text "chosen on 400 samples: the model's validation split" bm.txt
expect_text 'fc1    ordinary' bm.txt
"$BMCC" eval bm.onnx --data data >eval.txt
expect_text "accuracy after: $(sed -n 's/^accuracy: //p' eval.txt)" bm.txt

# A limit that leaves room buys a cheaper model.
cp bm.onnx roomy.onnx
rewrite --bm --data data --epochs 4 --max-drop 15
expect_text ': taken' progress.txt
at_least 'accuracy after:' 62 bm.txt
maxima() {
    "$BMCC" report "$1" --json | awk '$1 == "\"maxima\":" { sum += $2 } END { print sum }'
}
(($(maxima bm.onnx) < $(maxima roomy.onnx))) || fail 'the model did not shrink'

# The paper's two methods. A network that was never trained can only start from scratch.
rewrite --bm=conv --bm-method layerwise --branches 1 --keep 1 --data data --epochs 4 --max-drop 15
at_least 'accuracy after:' 65 bm.txt
"$BMCC" net.bmn --bm=conv --data data --epochs 4 -t onnx -o new.onnx &>bm.txt
at_least 'accuracy after:' 65 bm.txt
expect_error 1 'starts from a trained network' "$BMCC" net.bmn --bm --bm-method layerwise --data data -t ir

# Every kind of conv is tuned; the one after the transposed conv has signed inputs.
cat >kinds.bmn <<'END'
input image: f32[1, 1, 28, 28]
planes = image - conv(8, 4, stride=4, name="strided") - relu
    - conv(8, 3, groups=8, name="depthwise") - relu
    - deconv(8, 2, stride=2, name="transposed")
    - conv(8, 2, stride=2, groups=2, name="grouped") - relu
output reshape(planes, shape=[1, 8, 25]) - conv(8, 3, name="line") - relu - fc(10)
END
"$BMCC" train kinds.bmn --bm=all --data data --epochs 5 --max-drop 10 -o kinds.onnx >bm.txt 2>progress.txt
for kind in strided depthwise transposed grouped line; do
    grep -q "^$kind  *BM" bm.txt || fail "$kind was not rewritten: $(cat bm.txt)"
done
grep -q '^grouped .* of weight and of input' bm.txt || fail "$(cat bm.txt)"
at_least 'accuracy after:' 60 bm.txt

rewrite --bm=all --no-tune --branches 1 --keep 0.5
[[ $(grep -c 'BM, 1 branch per sign' bm.txt) == 3 ]] || fail "$(cat bm.txt)"
"$BMCC" bm.onnx -t ir >ir.txt
! grep -E 'qconv|rescale' ir.txt || fail 'a multiplier is left'

cat >residual.bmn <<'END'
input x: f32[1, 4, 6, 6]
a = x - conv(4, 3, pad=1)
b = a - batchnorm - relu - conv(4, 3, pad=1)
output add(a, b) - global_avgpool - fc(3)
END
"$BMCC" residual.bmn --bm=all --no-tune -t ir >ir.txt 2>bm.txt
! grep ordinary bm.txt || fail 'a multiplier is left'

rewrite --bm=conv2 --no-tune --data data
expect_text 'conv1  ordinary' bm.txt
expect_text 'not tuned' bm.txt
rewrite --bm --no-tune --data data --scale 1 --mean 300
expect_text 'the preprocessing is probably wrong' progress.txt

# Too few weights cannot hold the accuracy: named layers fail, and others stay ordinary.
starved=(--data data --epochs 1 --branches 1 --keep 0.01 --max-drop 2)
expect_error 1 'saved as net_tuned.onnx' "$BMCC" net.onnx --bm=all "${starved[@]}" -t onnx -o no.onnx
rewrite --bm "${starved[@]}"
expect_text 'rewritten: nothing' bm.txt

expect_error 1 "did you mean 'conv2'" "$BMCC" net.onnx --bm=conv22 --no-tune -t ir

echo 'input x: f32[1, 40]; output x - fc(8, branches=2) - relu - fc(2)' >declared.bmn
"$BMCC" declared.bmn -t onnx -o declared.onnx >bm.txt
expect_text 'fc1  BM, 2 branches' bm.txt
expect_text 'fc2  ordinary' bm.txt

# Outputs that are the logits in another form follow them. Any others would be spoilt.
with_outputs() {
    echo "input x: f32[1, 1, 28, 28]; h = x - conv(4, 5, stride=3) - relu; y = h - fc(10)
p = y - softmax; head = h - fc(10); after = y - fc(10)
warm = (y * 0.5) - softmax; map = h - conv(3, 1); mask = map - sigmoid; output $1" >heads.bmn
    "$BMCC" heads.bmn --bm=conv --no-tune --data data -t onnx -o heads.onnx
}
for outputs in 'p, y' 'y, p' 'warm, y' 'map, mask' 'mask, map'; do
    with_outputs "$outputs" >bm.txt
done
for other in head after h; do
    expect_error 1 "would spoil '$other' unseen" with_outputs "p, $other"
done
