# shellcheck shell=bash
# The DSL from the command line: weights in .npy files, options, dumps and pictures.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"

# npy PATH EXPRESSION writes a constant of the DSL as a .npy file.
npy() {
    echo "input unused: f32[1]; output $2" >constant.bmn
    "$BMCC" run constant.bmn --bind unused=0 -o constant >/dev/null
    mv constant/output_0.npy "$1"
}

# Paths start from the .bmn file's folder. The network gives [[1,2],[3,4]] . [5,6] + [0.5,-1].
mkdir -p model/trained
npy model/trained/fc1.weight.npy 'f64[2,2] {1, 2, 3, 4}'
npy model/trained/fc1.bias.npy 'f32[2] {0.5, -1}'
npy x.npy 'f32[1,2] {5, 6}'
npy expected.npy 'f32[1,2] {17.5, 38}'

network() {
    printf 'input x: f32[1,2]\n%s\n' "$1" >model/net.bmn
}

for body in 'weights "trained"; output x - fc(2)' \
    'output x - fc(2, weight="trained/fc1.weight.npy", bias=load("trained/fc1.bias.npy"))'; do
    network "$body"
    "$BMCC" run model/net.bmn x.npy -o out >/dev/null
    cmp out/output_0.npy expected.npy
    "$BMCC" model/net.bmn -t ir -o net.ir
    ! grep -q untrained net.ir || fail "weights from files are marked untrained"
done

refused() {
    network "$1"
    expect_error 1 "$2" "$BMCC" model/net.bmn -t ir
}

refused 'weights "trained"; output x - fc(2, bias=false)' "no layer reads 'fc1.bias.npy'"
refused 'weights "trained"; output x - fc(2) - fc(2)' "no file 'model/trained/fc2.weight.npy'"
refused 'weights "trained"; output x - fc(3)' "the weight of 'fc1' must be f32[3,2], but"
refused 'output x - fc(2, weight="trained/fc1.weight.npy")' 'bias=false if it has none'
refused 'output x - fc(2, weight="net.bmn")' 'it is read at line 2 of model/net.bmn'

printf 'i\0n\0p\0u\0t\0' >wide.bmn
expect_error 1 "the file is in UTF-16" "$BMCC" wide.bmn -t ir

"$BMCC" "$SRCDIR/examples/cnn3.bmn" --dim height=28 --dim width=28 --dim classes=10 -t ir -o cnn3.ir
expect_text 'input image: f32[1,1,28,28]' cnn3.ir
expect_text ': f32[1,10] = softmax(' cnn3.ir

# Dumps of the float and of the integer model compile to themselves.
"$BMCC" "$SRCDIR/examples/cnn4.bmn" --int -t ir -o integer.ir
expect_text ' word(bits=' integer.ir
for dump in cnn3.ir integer.ir; do
    "$BMCC" $dump -t ir | cmp - $dump
done

need_program dot
cat >odd.bmn <<'END'
input x '"]; evil [label="\\N <b>&amp;': f32[1,2]
output x - fc(2, name='\\')
END
"$BMCC" odd.bmn -t dot | dot -Tsvg >odd.svg
expect_text '>&quot;]; evil [label=&quot;\N &lt;b&gt;&amp;amp;<' odd.svg
