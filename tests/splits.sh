# shellcheck shell=bash
# No figure comes from samples that a gradient or a choice did, however the samples are given.
# shapes/ has 1,200 training samples, of which `bmcc train` holds 120 out, and 400 test samples.
# shellcheck source=tests/training_lib.sh
source "$SRCDIR/tests/training_lib.sh"

network net '1, 12, 12' 'fc(32) - relu - fc(3)'
run train net.bmn --data shapes --epochs 8 -o net.onnx
rewrite=(--mlutnet 2 --epochs 1 --max-drop 100)

# Arrays give the same figures, and train to the same bytes, however NumPy saved them.
run eval net.onnx --data shapes
mv out.txt expected.txt
for data in keras.npz fortran.npz; do
    run eval net.onnx --data $data
    cmp expected.txt out.txt
done
for data in shapes keras_train.npz; do
    run train net.bmn --data $data --epochs 1 --augment shift=1,flip -o "${data%.npz}.onnx"
done
for model in shapes keras_train; do
    run eval $model.onnx --data shapes
    mv out.txt $model.txt
done
cmp shapes.txt keras_train.txt

# --val may overlap either split.
run net.onnx --data shapes --val shapes "${rewrite[@]}" -t onnx -o m.onnx
expect_text 'chosen on 200 samples' out.txt
expect_text 'scored on 200 samples' out.txt
run train net.bmn --data shapes --val overlap.npz --epochs 1 -o given.onnx
expect_text 'training on 1,150 samples' err.txt
expect_text 'scoring 300 test samples' err.txt
run given.onnx --data shapes --val overlap.npz "${rewrite[@]}" -t onnx -o m.onnx
expect_text 'tuning on 1,150 training samples' err.txt
expect_text 'chosen on 150 samples' out.txt
expect_text 'scored on 300 samples' out.txt
expect_error 1 'all the training samples' "$BMCC" train net.bmn --data keras_train.npz \
    --val keras_train.npz -o no.onnx
expect_error 1 'there is neither' "$BMCC" eval net.onnx --data shapes --val overlap.npz

# given.onnx has no validation split, so its rewrite takes half of the test split for one.
run eval given.onnx --data shapes "${rewrite[@]}"
grep -qx 'samples: 200' out.txt || fail "$(cat out.txt)"
after=$(sed -n 's/^accuracy after: \([0-9.]*\).*/\1/p' out.txt)
holds accuracy "== $after"
run given.onnx --data shapes "${rewrite[@]}" -t onnx -o m.onnx
run eval m.onnx --data shapes
grep -qx 'samples: 400' out.txt || fail "$(cat out.txt)"
expect_text "on the other 200, accuracy: $after%" err.txt

# Without a test split, what training held out is halved.
run eval net.onnx --data keras_train.npz "${rewrite[@]}"
grep -qx 'samples: 60' out.txt || fail "$(cat out.txt)"
run eval net.onnx --data keras.npz --int
expect_text 'also set the number formats' err.txt

run net.onnx --data bright.npz "${rewrite[@]}" -t onnx -o m.onnx
expect_text 'float samples are taken as they are' err.txt

# Only a classifier has classes to compare.
network line 24 'fc(8) - relu - fc(2)'
CFLAGS=-O0 run verify line.bmn --int --data lines --samples 2
! grep 'same class' out.txt || fail 'a regression has no classes'

# A command that trains nothing leaves an interrupted one's checkpoints alone.
mkdir net.checkpoint
checkpoint=net.checkpoint/$(printf '%064d' 0)
touch "$checkpoint"
run eval net.onnx --data shapes
[[ -e $checkpoint ]] || fail 'eval removed a checkpoint'
run eval net.onnx --data shapes "${rewrite[@]}"
[[ ! -e net.checkpoint ]] || fail 'a checkpoint is left'
