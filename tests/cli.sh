# shellcheck shell=bash
# The command line: usage errors, run, report, verify, and what a failure leaves behind.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"

cat >'my né.bmn' <<'EOF'
input x: f32[1,3]
w = f32[3,2] {1, 2, 3, 4, 5, -6}
output relu(MatMul(x, w))
EOF
cp 'my né.bmn' net.bmn

expect_error 2 "no model is given" "$BMCC"
expect_error 2 "did you mean --target?" "$BMCC" net.bmn --traget c
expect_error 2 "did you mean verify?" "$BMCC" verfy net.bmn
expect_error 2 "must be one of: c, simd, verilog" "$BMCC" net.bmn -t vhdl
expect_error 2 "--bm=conv" "$BMCC" net.bmn --bm conv
expect_error 2 "eval needs samples" "$BMCC" eval net.bmn
expect_error 2 "--isa needs -t simd" "$BMCC" net.bmn --isa avx2
expect_error 1 "--max-drop needs --bm" "$BMCC" net.bmn --int --max-drop 1 -o out
expect_error 1 "--input-range needs --int" "$BMCC" net.bmn --input-range 0:1 -o out
expect_error 2 "--std is '0'" "$BMCC" net.bmn --std 0
expect_error 2 "--json has no meaning for compiling" "$BMCC" net.bmn --json
expect_error 2 "must be an identifier, such as a_b" "$BMCC" net.bmn --name 'a b'
expect_error 1 "absent.onnx: error: cannot read it" "$BMCC" absent.onnx -o out
expect_error 1 "add --data DIR, or --no-tune" "$BMCC" net.bmn --bm=all -o out
expect_error 1 "never writes over" "$BMCC" net.bmn -t ir -o ./net.bmn
expect_error 1 "No space left" "$BMCC" net.bmn -t ir -o /dev/full
expect_error 1 "no such folder of samples" "$BMCC" eval net.bmn --data absent
[[ ! -e out ]] || fail "a failed command left a folder"
"$BMCC" verify --help >help.txt
expect_text "--samples N" help.txt

# (1, 1, 1) gives (9, 0); the file's name becomes an identifier.
"$BMCC" run net.bmn --bind x=1,1,1 >out.txt
expect_text "f32[1,2] 9.0 0.0" out.txt
"$BMCC" 'my né.bmn' -o 'a folder'
expect_text "void my_n_run(const float *input0, float *output0, void *workspace);" 'a folder/my_n.h'

# A file of the user's own stays as it was, and so does the rest of the output.
echo mine >net.c
expect_error 1 "bmcc did not generate this file" "$BMCC" net.bmn
[[ $(cat net.c) == mine && ! -e net.h ]] || fail "the refusal changed files"

echo mine | tee net.onnx >net.json
expect_error 1 "the default output already exists" "$BMCC" net.bmn -t onnx
rm net.c
expect_error 1 "net.json: error: bmcc did not generate" "$BMCC" net.bmn -t verilog -o .
[[ $(cat net.onnx net.json) == $'mine\nmine' ]] || fail "a file of the user's was replaced"
rm net.onnx net.json

"$BMCC" report net.bmn --json >report.json
expect_text '"multiplies": 6' report.json
"$BMCC" report net.bmn --bm=all --no-tune >report.txt
expect_text "products/branch" report.txt

# A mean has no weights. 3 channels of 2 x 2 means, of 4 values each, are 48 additions.
echo 'input x: f32[1,3,4,4]; output x - avgpool(2, 2)' >mean.bmn
"$BMCC" report mean.bmn --int | tr -s ' ' >report.txt
expect_text " mean " report.txt
expect_text "total 0 0 48" report.txt

for target in c simd onnx ir; do
    "$BMCC" verify net.bmn -t $target >out.txt
    expect_text PASS out.txt
done
"$BMCC" verify net.bmn --int --input-range=-1:1 >out.txt
expect_text "net_run_raw against bmcc's model: bit for bit" out.txt

# verify runs what the compiler really built: here, one that spoils a weight.
cat >spoil <<'EOF'
#!/bin/sh
sed -i 's/0x1.4p+2f/0x1.5p+2f/' net.c
exec cc "$@"
EOF
chmod +x spoil
CC=$PWD/spoil expect_error 1 "" "$BMCC" verify net.bmn -t c
expect_text DIFFERENT stdout.txt
expect_text FAIL stdout.txt

# Without data, the words reach the negative half of a port, which inputs in 0..1 would not.
cat >spoil <<'EOF'
#!/bin/sh
sed -i '/void net_run_raw/,/^{/s/^{/{ if (input0[0] < 0) return;/' net.c
exec cc "$@"
EOF
CC=$PWD/spoil expect_error 1 "" "$BMCC" verify net.bmn --int --samples 64
expect_text "net_run against bmcc's model: bit for bit" stdout.txt
expect_text "net_run_raw against bmcc's model: DIFFERENT" stdout.txt

# The second comparison can fail too, even if all outputs but one are 0. The words are sized for an
# image with one dim pixel; in the test image it is white, and saturates.
one_pixel_split() {
    printf '\0\0\x08\x01\0\0\0\x01\0' >"dim/$1-labels-idx1-ubyte"
    {
        printf '\0\0\x08\x03\0\0\0\x01\0\0\0\x64\0\0\0\x64%b' "$2"
        head -c 9999 /dev/zero
    } >"dim/$1-images-idx3-ubyte"
}
mkdir dim
one_pixel_split train '\x01'
one_pixel_split t10k '\xff'
echo 'input x: f32[1,1,100,100]; output x * x' >sparse.bmn
expect_error 1 "" "$BMCC" verify sparse.bmn --int --data dim
expect_text "PAST TOLERANCE" stdout.txt
expect_text "overflow: in 1 of 1 runs" stdout.txt

# A red pixel and a green one, as a BMP file.
printf 'BM\x3e\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\x02\0\0\0\x01\0\0\0\x01\0\x18\0' >two.bmp
head -c 24 /dev/zero >>two.bmp
printf '\0\0\xff\0\xff\0\0\0' >>two.bmp
echo 'input x: f32[3,1,2]; output x' >unbatched.bmn
"$BMCC" run unbatched.bmn two.bmp >stdout.txt
expect_text "f32[3,1,2] 1.0 0.0 0.0 1.0 0.0 0.0" stdout.txt
echo 'input x: i8[1,3,1,2]; output x' >signed.bmn
expect_error 1 "add --mean 128" "$BMCC" run signed.bmn two.bmp
"$BMCC" run signed.bmn two.bmp --mean 128 >stdout.txt
expect_text "127 -128 -128 127 -128 -128" stdout.txt
