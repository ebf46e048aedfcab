# shellcheck shell=bash
# bmcc report: its tables, and that --synth counts what the folder's `make synth` does.
# shellcheck source=tests/rtl/lib.sh
source "$SRCDIR/tests/rtl/lib.sh"

# The row (32, 32, 3) of the paper's Table 5, on 2 x 2 positions.
echo 'input x: f32[1, 32, 2, 2]; output x - conv(32, 3, 3, pad=1)' >layer.bmn
"$BMCC" report layer.bmn | tr -s ' ' >report.txt
expect_text "conv1 128 36,864 512 128 74,240 73,472 2.70 1.73 1.34" report.txt

# A split layer is compared with the whole one that it was: 8 x 6 weights, and then 2 x 4 x 3.
echo 'input x: f32[1, 8]; output x - fc(6)' >fc.bmn
"$BMCC" report fc.bmn --mlutnet 2 --json | tr -d ' \n' >report.json
expect_text '"before":{"weights":48,"multiplies":48,"additions":48},"weights":24' report.json

expect_error 2 "must be one of: ice40, ecp5, xilinx" "$BMCC" report fc.bmn --synth gowin
expect_error 2 "--synth needs -t verilog" "$BMCC" report fc.bmn --synth ice40 -t c
expect_error 2 "choose one" "$BMCC" report fc.bmn --synth ice40 --fabric mlut
expect_error 1 "Debian's package is yosys" env PATH=/absent "$BMCC" report fc.bmn --synth ice40

need_program yosys make
echo 'input x: f32[1, 4]; output x - fc(2)' >net.bmn
"$BMCC" net.bmn --binary -t verilog -o rtl
make -s -C rtl synth >cells.txt
"$BMCC" report net.bmn --binary --synth ice40 >report.txt
expected=$(awk '/SB_LUT4/ { l += $2 } /SB_DFF/ { f += $2 } /SB_RAM/ { r += $2 }
    END { print l, f, r + 0 }' cells.txt)
found=$(tr -d , <report.txt | awk '$1 == "total" { last = $(NF - 2) " " $(NF - 1) " " $NF }
    END { print last }')
[[ $found == "$expected" ]] || fail "make synth has $expected, and the report: $(cat report.txt)"

echo 'input x: f32[1, 2, 8, 8]; output x - conv(4, 3) - relu - maxpool(2) - fc(3)' >mixed.bmn
"$BMCC" report mixed.bmn --input-range 0:1 --bits 8 --bm=conv --no-tune --synth ice40 >report.txt
compare_estimates report.txt || fail "the estimate is far from Yosys's count: $(cat report.txt)"

# Each bank of this layer's buffer has 64 bits, for which logic and a block are the same price.
echo 'input x: f32[1, 64]; output x - fc(2)' >tie.bmn
"$BMCC" report tie.bmn --binary --synth ice40 >report.txt
compare_estimates report.txt || fail "the estimate is far from Yosys's count: $(cat report.txt)"
