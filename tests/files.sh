# shellcheck shell=bash
# Wrong files among the samples, places that cannot be written, and what bmcc must never write over.
# shellcheck source=tests/training_lib.sh
source "$SRCDIR/tests/training_lib.sh"
network net 1,12,12 'fc(3)'
network wide 1,12,12 'fc(200) - fc(3)'

# What a failed download leaves, in each kind of file that bmcc reads.
while IFS='|' read -r contents cause remedy; do
    for file in m.bmn m.onnx in.npy in.pb in.png d/a/0.png d/x.npy d/x.npz d/test_batch.bin \
        d/t10k-images-idx3-ubyte.gz; do
        rm -rf d && mkdir -p d/a && printf '%b' "$contents" >$file
        case $file in
        m.*) command=("$file" -t ir) ;;
        in.*) command=(run net.bmn "$file") ;;
        *) command=(eval net.bmn --data d) ;;
        esac
        expect_error 1 "$file: error: $cause" "$BMCC" "${command[@]}"
        expect_text "$remedy" stderr.txt
    done
done <<'END'
|the file is empty|download it again
version https://git-lfs.github.com/spec/v1\noid sha256:00\n|this is a Git LFS pointer|git lfs pull
\xef\xbb\xbf\r\n<!doctype html><html>|this is a web page|by its raw link
END

# Samples that do not fit.
network small 1,8,8 'fc(3)'
expect_error 1 "[400,12,12], which does not fit the model's [1,1,8,8]" "$BMCC" eval small.bmn --data shapes
network pair 1,12,12 'fc(2)'
expect_error 1 "the label 2, but the output [1,2] has only 2 classes" "$BMCC" eval pair.bmn --data shapes
cp -r shapes uneven && cp shapes/y_train.npy uneven/y_test.npy
expect_error 1 "there are 400 samples, but the labels are [1200]" "$BMCC" eval net.bmn --data uneven
head -c 1000 shapes/x_test.npy >uneven/x_test.npy
expect_error 1 "x_test.npy: error: the file is cut short" "$BMCC" eval net.bmn --data uneven

# unchanged COMMAND...: it fails, and every file is as it was.
unchanged() {
    local before
    before=$(find . -type f ! -name 'std*.txt' -exec cksum {} + | sort)
    "$@"
    [[ $(find . -type f ! -name 'std*.txt' -exec cksum {} + | sort) == "$before" ]] ||
        fail "files changed in: $*"
}

# Inputs, by any name.
echo 'input x: f32[1,2]; output x * 2.0' >twice.bmn
run run twice.bmn --bind x=1,2 -o chain
ln -s net.bmn link.onnx
ln shapes/y_train.npy hard.onnx
never="this is an input, and bmcc never writes over that"
unchanged expect_error 1 "$never" "$BMCC" run twice.bmn chain/output_0.npy -o chain
unchanged expect_error 1 "$never" "$BMCC" net.bmn -t onnx -o link.onnx
unchanged expect_error 1 "$never" "$BMCC" train net.bmn --data shapes -o hard.onnx
unchanged expect_error 1 "$never" "$BMCC" train net.bmn --data keras_train.npz -o keras_train.npz
unchanged expect_error 1 "$never" "$BMCC" report net.bmn --html net.bmn

# Others' makefiles and notes.
mkdir project
for file in Makefile README.md; do
    echo mine >project/$file
    unchanged expect_error 1 "$file: error: bmcc did not generate" "$BMCC" twice.bmn -t verilog -o project
    unchanged expect_error 1 "$file: error: bmcc did not generate" "$BMCC" twice.bmn -t ir -o project/$file
    rm project/$file
done

# A disk that fills up, here at 100 kB, with earlier output on it.
run net.bmn --name net -o out
run net.bmn -t onnx -o out/net.onnx
cramped() { (ulimit -f 100 && exec "$BMCC" "$@"); }
unchanged expect_error 1 "earlier output is as it was" cramped wide.bmn --name net -o out
unchanged expect_error 1 "cannot write it: File too large" cramped wide.bmn -t onnx -o out/net.onnx
printing() { "$BMCC" "$@" >/dev/full; }
expect_error 1 "cannot write to standard output: No space left" printing net.bmn -t ir

# Places that cannot be written. Root is held to permissions once it gives up that power.
as_user=()
((EUID != 0)) || as_user=(setpriv --bounding-set -dac_override)
unchanged expect_error 1 "a folder is needed, but" "$BMCC" net.bmn -o net.bmn/inside
unchanged expect_error 1 "absent/net.onnx: error: cannot write it" "$BMCC" train net.bmn --data shapes -o absent/net.onnx
mkdir -m 555 locked
chmod a-w out/net.onnx
if "${as_user[@]}" touch locked/probe 2>/dev/null || ! "${as_user[@]}" true; then
    echo "SKIP: permissions do not bind this user"
else
    unchanged expect_error 1 "cannot write in this folder: Permission denied" "${as_user[@]}" "$BMCC" net.bmn -o locked/new
    unchanged expect_error 1 "change its permissions" "${as_user[@]}" "$BMCC" net.bmn -t onnx -o out/net.onnx
fi

# An interrupted run leaves the earlier model.
cp out/net.onnx earlier.onnx
"$BMCC" train wide.bmn --data shapes --epochs 100000 -o earlier.onnx 2> >(read -r _ && : >started && cat >/dev/null) &
until [[ -e started ]]; do sleep 0.05; done
kill $!
wait $! && fail "the run was not interrupted"
cmp earlier.onnx out/net.onnx
