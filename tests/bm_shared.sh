# shellcheck shell=bash
# The BM rewrite of someone else's model. Its logits run to thousands, which tuning must allow for.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"
model=$SHARED/models/zoo_mnist/model.onnx
need_path "$model" "$SHARED/data/mnist"

# Under sanitizers this takes minutes, and train_bm.sh runs the same code.
if [[ ${BUILD_CFLAGS:-} != *-fsanitize* ]]; then
    "$BMCC" "$model" --bm=conv --data "$SHARED/data/mnist" --scale 1 --epochs 1 -t onnx -o bm.onnx >bm.txt
    expect_text 'scored on 5,000 samples: the other half of the test split' bm.txt
    awk '/^accuracy after:/ { held = $3 + 0 >= 98.5 } END { exit !held }' bm.txt || fail "$(cat bm.txt)"
fi

# Deep and depthwise models convert, and their C is the integer model to the bit.
for name in resnet8 ${EXHAUSTIVE:+resnet20 mobilenet_vww}; do
    "$BMCC" "$SHARED/models/$name/model.onnx" --bm=conv --no-tune -t onnx -o bm.onnx >bm.txt
    ! grep -i '^[^ ]*conv[^ ]* *ordinary' bm.txt || fail "$name kept an ordinary conv"
    for target in c simd; do "$BMCC" verify bm.onnx -t $target; done
done
