# shellcheck shell=bash
# Training's options, models that are no classifiers, rewrites without labels, and checkpoints.
# shellcheck source=tests/training_lib.sh
source "$SRCDIR/tests/training_lib.sh"

features='conv(8, 3, 3) - batchnorm - relu - maxpool(2, 2) - conv(12, 3, 3) - relu - maxpool(3, 3)'
network net '1, 12, 12' "$features - dropout(0.05) - fc(3)"
network square '1, 12, 12' "$features - fc(1) - sigmoid"
network mask '1, 12, 12' 'conv(8, 3, 3, pad=1) - relu - conv(1, 3, 3, pad=1) - sigmoid'
network line 24 'fc(32) - relu - fc(2)'

# Every optimiser, schedule and augmentation learns, and changes the result.
count=0
for options in '' '--optimiser sgd' '--optimiser rmsprop --learning-rate 0.003' '--schedule constant' \
    '--schedule exponential --period 3' '--schedule restarts' \
    '--augment shift=1' '--augment flip' '--augment noise,contrast=0.3' \
    '--weight-decay 0' '--batch 50'; do
    read -ra words <<<"$options"
    run train net.bmn --data shapes --epochs 12 "${words[@]}" -o "net$((count++)).onnx"
    holds 'test accuracy' '>= 90'
done
[[ $(cksum net*.onnx | cut -d' ' -f1 | sort -u | wc -l) == "$count" ]] || fail 'an option does nothing'
for loss in squared-error binary-cross-entropy; do
    run train net.bmn --data shapes --epochs 40 --loss $loss -o other.onnx
    expect_text "by $loss" err.txt
    holds 'test accuracy' '>= 90'
done
run train net.bmn --data shapes --epochs 1 --holdout 0.2 -o held.onnx
expect_text 'validating on 240 samples' err.txt

train=("$BMCC" train -o no.onnx)
expect_error 2 'adam, sgd, rmsprop' "${train[@]}" net.bmn --data shapes --optimiser lion
expect_error 2 'shift=2,flip' "${train[@]}" net.bmn --data shapes --augment shift=1.5
expect_error 2 '--period needs' "${train[@]}" net.bmn --data shapes --period 2
expect_error 2 'at most 16384' "${train[@]}" net.bmn --data shapes --batch 2000000000
expect_error 1 'there is neither' "$BMCC" net.bmn --batch 8
expect_error 1 'only 12 wide' "${train[@]}" net.bmn --data shapes --augment shift=12
expect_error 1 'flat rows' "${train[@]}" line.bmn --data lines --augment flip
expect_error 1 'labels or targets' "${train[@]}" net.bmn --data unlabelled
expect_error 1 'a row of class scores' "${train[@]}" mask.bmn --data masks --loss cross-entropy
expect_error 1 'targets from 0 to 1' "${train[@]}" line.bmn --data lines --loss binary-cross-entropy

# The loss and the measures follow the model and the data.
run train square.bmn --data squares --epochs 12 -o square.onnx
expect_text 'by binary-cross-entropy' err.txt
holds 'test accuracy' '>= 90'
network logit '1, 12, 12' "$features - fc(1)"
run train logit.bmn --data squares --epochs 12 -o logit.onnx
run eval logit.onnx --data squares
expect_text 'as a logit' err.txt
holds accuracy '>= 90'
run train line.bmn --data lines --epochs 30 -o line.onnx
expect_text 'by squared-error' err.txt
holds 'test mean squared error' '< 0.1' # the targets' variance is about 1
run train mask.bmn --data masks --epochs 20 --augment shift=2,flip -o mask.onnx
run eval mask.onnx --data masks
expect_text 'with 0 as the foreground' out.txt
holds F-measure '>= 97'
network same 2 identity
run eval same.bmn --data offset
holds 'mean squared error' '== 0.25'
holds PSNR '== 20'

# Without labels, or without classes, a rewrite is held to agreement with the original.
run net0.onnx --bm --data unlabelled --epochs 8 --max-drop 10 -t onnx -o bm.onnx
expect_text "the original's class" out.txt
holds 'agreement after' '>= 87'
grep -q '^rewritten: [0-9]' out.txt || fail "$(cat out.txt)"
run eval bm.onnx --data shapes
holds accuracy '>= 85'
run mask.onnx --bm=conv --data unlabelled --epochs 8 --augment flip --max-drop 10 -t onnx -o bm.onnx
expect_text 'variance' out.txt
holds 'agreement after' '>= 89'
expect_error 1 'more than --max-drop' "$BMCC" line.onnx --bm=all --branches 1 --keep 0.1 --data lines \
    --epochs 1 -t onnx -o no.onnx

# interrupt COUNT ARGUMENTS...: kills bmcc once it has that many checkpoints. These runs take a
# fraction of a second, so it watches without a pause, and tries again if it is too late.
shopt -s extglob nullglob
interrupt() {
    local saved=()
    for _ in 1 2 3 4 5; do
        "$BMCC" "${@:2}" --checkpoint 0 -o out.onnx &>/dev/null &
        while ((${#saved[@]} < $1)) && kill -0 $! 2>/dev/null; do
            saved=(out.onnx.checkpoint/+([0-9a-f]))
        done
        kill -9 $! 2>/dev/null || true
        wait $! 2>/dev/null || true
        saved=(out.onnx.checkpoint/+([0-9a-f]))
        ((${#saved[@]} < $1)) || return 0
    done
    fail "bmcc ${*:2} left no checkpoints"
}

# resumes COUNT ARGUMENTS...: and gives the bytes of a run that was never interrupted.
resumes() {
    run "${@:2}" -o whole.onnx
    interrupt "$@"
    cp -r out.onnx.checkpoint kept
    run "${@:2}" -o out.onnx
    expect_text 'resuming from a checkpoint' err.txt
    cmp whole.onnx out.onnx
    [[ ! -e out.onnx.checkpoint ]] || fail 'a checkpoint is left'
}

# starts_afresh ARGUMENTS...: beside the checkpoints that were kept.
starts_afresh() {
    cp -r kept out.onnx.checkpoint
    run "$@" -o out.onnx
    ! grep resuming err.txt || fail "bmcc $* took another run's checkpoint"
    [[ ! -e out.onnx.checkpoint ]] || fail 'a checkpoint is left'
}

resumes 3 net0.onnx --bm=conv --data shapes --epochs 8 --max-drop 100 -t onnx
rm -r kept
recipe=(--epochs 20 --augment 'shift=1,noise')
resumes 1 train net.bmn --data shapes "${recipe[@]}"
starts_afresh train net.bmn --data relabelled "${recipe[@]}"
starts_afresh train net.bmn --data shapes "${recipe[@]}" --scale 0.004
starts_afresh train net.bmn --data shapes "${recipe[@]}" --weight-decay 0.1
starts_afresh train net.bmn --data shapes "${recipe[@]}" --seed 1
sed 's/dropout(0.05)/dropout(0.06)/' net.bmn >other.bmn
starts_afresh train other.bmn --data shapes "${recipe[@]}"
for file in kept/*; do printf damage | dd of="$file" bs=1 seek=40 conv=notrunc status=none; done
starts_afresh train net.bmn --data shapes "${recipe[@]}"
expect_text 'damaged checkpoint' err.txt
cmp whole.onnx out.onnx

# `make reproduce` makes a row's original once, and lists the rows of the real tables.
mkdir rows sets
ln -s ../shapes sets/shapes
cat >rows/test.rows <<'END'
float | 99.9 | shapes | cnn1.bmn | --dim height=12 --dim width=12 --epochs 2 # a comment
bm    | -    | shapes | float    | --bm=conv --epochs 1 --max-drop 100
END
reproduce=(bash "$SRCDIR/tests/reproduce/reproduce.sh")
ROWS=rows DATA=sets ROW='bm f*' "${reproduce[@]}" >table.txt 2>err.txt
[[ $(grep -c '^bmcc train' err.txt) == 1 ]] || fail "$(cat err.txt)"
run eval reproduced/float.onnx --data shapes
grep -qE "^float +99.9 +$(sed -n 's/^accuracy: \(.*\)%/\1/p' out.txt) +2 " table.txt || fail "$(cat table.txt)"
expect_error 1 'there is no row absent' env ROW=absent "${reproduce[@]}"
