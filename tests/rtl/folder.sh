#!/bin/bash
# The Verilog folder as users meet it: its files, its options, its failures and its synthesis.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"
need_program iverilog verilator yosys make

echo 'input x: f32[1,2,8,8]; output x - conv(4, 3) - relu - maxpool(2) - fc(5) - softmax' >net.bmn
echo 'input x: f32[1,2,4,5]; output x - conv(3, 3)' >image.bmn
echo 'input x: f32[1,300]; output x - fc(2)' >wide.bmn

"$BMCC" net.bmn -t verilog -o out 2>log.txt
expect_text "0..1, standardised and 0..255" log.txt
expect_text "--input-range" log.txt
passes_sim out
passes_lint out net
"$BMCC" net.bmn -t verilog -o again 2>/dev/null
diff -r -x build out again
cc -std=c99 -Wall -Wextra -Werror -c out/net.c -o twin.o

# Wrong weights fail the bench, and so `make sim`.
sed -i '1,4y/0123456789abcdef/76543210fedcba98/' again/net_layer1_dot.mem
if make -s -C again sim >sim.txt 2>/dev/null; then fail "a wrong design passed"; fi
[[ $(tail -n 1 sim.txt) == FAIL ]] || fail "no FAIL in: $(cat sim.txt)"

# A new design removes the tables of the one that it replaces, and no others.
touch again/net_mine.mem
"$BMCC" image.bmn -t verilog --name net -o again 2>/dev/null
"$BMCC" image.bmn -t verilog --name net -o fresh 2>/dev/null
rm again/net_mine.mem
diff -r -x build fresh again

# Images stream channels-last, with no hardware to reorder them.
"$BMCC" image.bmn -t verilog -o image 2>/dev/null
[[ $(tr -d ' \n' <image/image.json | grep -oF '"order":[0,2,3,1]' | wc -l) == 2 ]] ||
    fail "the ports' order: $(cat image/image.json)"
if grep -q image_pool image/image.v; then fail "a transpose became hardware"; fi

# The least number of cycles that an error names can be had.
expect_error 1 "the least possible is" "$BMCC" net.bmn -t verilog --cycles 1 -o never
[[ ! -e never ]] || fail "a refusal left output"
least=$(sed -n 's/.*use --cycles \([0-9]*\).*/\1/p' stderr.txt)
expect_error 1 "least possible" "$BMCC" net.bmn -t verilog --cycles $((least - 1)) -o never
"$BMCC" verify net.bmn -t verilog --cycles "$least" --input-range 0:1 >log.txt
expect_text "bit for bit" log.txt

# Names that Verilog, or the design itself, has a use for.
for name in module logic x rows; do
    "$BMCC" image.bmn -t verilog --name $name -o $name 2>/dev/null
    passes_sim $name SIM=icarus
    passes_lint $name $name
done
passes_yosys module module
expect_error 1 --name "$BMCC" image.bmn -t verilog --name clk -o never

mkdir mine
echo 'all:' >mine/Makefile
expect_error 1 Makefile "$BMCC" net.bmn -t verilog -o mine
expect_text all: mine/Makefile
for file in net.v net_tb.v; do
    rm mine/*
    echo '// mine' >mine/$file
    expect_error 1 $file "$BMCC" net.bmn -t verilog -o mine
    expect_text mine mine/$file
done

echo 'input x: f32[1,2,3,3]; output x - conv(2, 2, 2) - sigmoid' >gate.bmn
"$BMCC" verify gate.bmn --int --input-range -2:2 2>/dev/null >/dev/null
"$BMCC" gate.bmn -t verilog --input-range -2:2 -o gate 2>/dev/null
passes_sim gate SIM=icarus

# Means multiply nothing in C either, and still agree with the hardware.
echo 'input x: f32[1,3,7,7]; output x - avgpool(3, 3, stride=2, pad=1) - global_avgpool' >mean.bmn
"$BMCC" mean.bmn -t verilog -o mean 2>/dev/null
if grep -q bm_k_qconv mean/mean.c; then fail "a mean runs on a kernel that multiplies"; fi
passes_sim mean SIM=icarus

# The synthesised netlist passes the same bench, with its memories in block RAM.
"$BMCC" wide.bmn -t verilog --input-range 0:1 -o wide 2>/dev/null
make -s -C wide synth >cells.txt
expect_text SB_RAM40_4K cells.txt
cells=$(dirname "$(command -v yosys)")/../share/yosys/ice40/cells_sim.v
need_path "$cells"
cd wide
yosys -q -p 'read_json build/wide.json; write_verilog -noattr gates.v'
iverilog -DNO_ICE40_DEFAULT_ASSIGNMENTS -s wide_tb -o gates.vvp wide_tb.v gates.v "$cells"
vvp -n gates.vvp >sim.txt
expect_text PASS sim.txt
