# shellcheck shell=bash
# --mlutnet and --binary: from nothing, from trained weights, with --bm, and as declarations.
# shellcheck source=tests/fashion_lib.sh
source "$SRCDIR/tests/fashion_lib.sh"

# run ARGUMENTS...: bmcc, into m.onnx, with the summary in out.txt.
run() {
    "$BMCC" "$@" -o m.onnx >out.txt 2>progress.txt || fail "$*: $(cat progress.txt)"
}

# same_as_eval LABEL: the figure after it is that of the file.
same_as_eval() {
    "$BMCC" eval m.onnx --data data >eval.txt
    expect_text "$1 $(sed -n 's/^accuracy: //p' eval.txt)" out.txt
}

verifies() {
    CFLAGS=-O0 "$BMCC" verify m.onnx -t c --data data --samples 20 >verify.txt 2>&1 ||
        fail "$(cat verify.txt)"
    expect_text "m_run_raw against bmcc's model: bit for bit" verify.txt
}

total() {
    "$BMCC" report "${@:2}" --json 2>/dev/null | sed -n "s/.*\"$1\": \([0-9]*\).*/\1/p" | tail -n 1
}

echo 'input x: f32[1,1,28,28]; output x - (fc(100) - relu) * 2 - fc(10) - softmax' >mlp.bmn

# A new network is trained in its new form.
run train mlp.bmn --mlutnet 2 --binary --data data --epochs 4
at_least 'test accuracy:' 66 out.txt
expect_text 'fc2  2 sub-layers of 50 x 50, binary, on 1-bit inputs' out.txt
expect_text '1-bit inputs cost' progress.txt
! grep -e --val progress.txt || fail 'the trials name an option that was not given'
! grep 'too shallow' progress.txt || fail 'three layers are enough for two parts'
same_as_eval 'test accuracy:'
verifies

run train mlp.bmn --mlutnet 7 --activation htanh --data data --epochs 3
expect_text 'fc3  7 sub-layers of 15 x 2' out.txt
expect_text 'see 2 of the 7 parts of the input of fc1; it takes 13 split layers' progress.txt
"$BMCC" m.onnx -t ir >ir.txt
grep -q 'groups=7.* min=-[0-9]\{1,5\}, max=[0-9]\{1,5\},' ir.txt || fail "no Htanh in: $(cut -c-250 ir.txt)"
verifies

run train mlp.bmn --mlutnet 3 --connect full --activation sign --data data --epochs 3
at_least 'test accuracy:' 66 out.txt

# Half the weights, and C of half the size; one bit for each if they are binary.
[[ $(total weights mlp.bmn) == 89400 && $(total weights mlp.bmn --mlutnet 2) == 44700 ]] ||
    fail 'splitting in two must halve the weights'
whole=$(total constant_bytes mlp.bmn --mlutnet 1)
(($(total constant_bytes mlp.bmn --mlutnet 2) * 100 < whole * 56)) || fail 'the C is not halved'
(($(total constant_bytes mlp.bmn --mlutnet 2 --binary) < 12000)) || fail 'weights are not packed'

# A trained model starts from its weights, and holds the drop.
cat >cnn.bmn <<'END'
input x: f32[1, 1, 28, 28]
output x - conv(16, 4, stride=3) - relu - conv(16, 3) - relu - maxpool(2)
    - (fc(48) - relu) * 2 - fc(10)
END
"$BMCC" train cnn.bmn --data data --epochs 3 -o cnn.onnx &>/dev/null
tuned=(cnn.onnx --data data --epochs 3 -t onnx)
run "${tuned[@]}" --mlutnet 2 --split all --max-drop 4
expect_text 'conv1  ordinary' out.txt
expect_text 'conv2  2 sub-layers of 72 x 8' out.txt
at_least 'accuracy after:' 68 out.txt
same_as_eval 'accuracy after:'

run "${tuned[@]}" --mlutnet 2 --binary --bm=conv --max-drop 100
expect_text 'conv2  BM' out.txt
expect_text 'fc3    2 sub-layers of 24 x 5, binary' out.txt
at_least 'accuracy after:' 55 out.txt
verifies

# Where the drop cannot be held, bmcc gives up what it chose itself, and then fails.
expect_error 1 'saved as cnn_tuned.onnx' "$BMCC" "${tuned[@]}" --epochs 1 --mlutnet 16 --binary -o no.onnx
expect_text 'trying again, with 8-bit inputs' stderr.txt
expect_text 'trying again, with the convs not binary' stderr.txt

cat >declared.bmn <<'END'
input x: f32[1, 40]
output x - fc(16, branches=2) - relu - fc(9, partition=2, binary=true) - relu - fc(4, partition=2)
END
run declared.bmn -t onnx
expect_text 'fc1  BM, 2 branches' out.txt
expect_text 'fc2  2 sub-layers of 8 x 5, binary' out.txt
grep -qx 'fc3  2 sub-layers of 5 x 2' out.txt || fail "$(cat out.txt)"
"$BMCC" m.onnx -t ir >ir.txt
! grep bmcc.forms ir.txt || fail 'the declarations would be followed twice'

expect_error 1 'add --data DIR, or --no-tune' "$BMCC" cnn.onnx --mlutnet 2
expect_error 1 "did you mean 'fc2'" "$BMCC" mlp.bmn --mlutnet 2 --split fc22
expect_error 1 'no layer to split' "$BMCC" mlp.bmn --mlutnet 2 --split conv
expect_error 1 'both binary and BM' "$BMCC" mlp.bmn --bm=all --binary=fc2
expect_error 1 'activation is sign' "$BMCC" mlp.bmn --mlutnet 2 --binary --activation relu
expect_error 1 'first layer to be binary' "$BMCC" mlp.bmn --binary=fc2 --input-bits 8
expect_error 1 'need --mlutnet S or --binary' "$BMCC" mlp.bmn --connect full
expect_error 1 'past the limit' "$BMCC" mlp.bmn --mlutnet 2000000000
expect_error 2 'must be one of: 1, 8' "$BMCC" mlp.bmn --binary --input-bits 4
