#!/bin/bash
# Tiny designs on the MLUT fabric: the folder, its netlist, and the three simulators.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"
need_program iverilog verilator yosys make "$python"

echo 'input x: f32[1,64]; output x - fc(4)' >net.bmn
net=(net.bmn --binary --no-tune --input-range 0:1 -t verilog --fabric mlut)

"$BMCC" "${net[@]}" -o out 2>log.txt
size=$("$python" "$SRCDIR/tests/mlut/neighbours.py" out/net.v)
expect_text "MLUT array: $size," log.txt
expect_text "not a commercial MRLD" out/README.md
[[ $(manifest_number tiles out/net.json) == $((${size/x/*})) ]] || fail "$(cat out/net.json)"
"$python" -c 'import xml.dom.minidom as d; d.parse("out/net.svg")'
expect_text ">fc1<" out/net.svg
"$BMCC" "${net[@]}" -o again 2>/dev/null
diff -r out again

# The check of the netlist sees a wire that skips a tile, and a port inside the array.
for fault in 's/ul_in(t1_1_lr)/ul_in(t0_0_lr)/' 's/\(assign m_axis_tvalid = t\)0/\12/'; do
    sed "$fault" out/net.v >faulty.v
    expect_error 1 AssertionError "$python" "$SRCDIR/tests/mlut/neighbours.py" faulty.v
done

# The same tables in Icarus, in Verilator and in bmcc's simulator.
passes_lint out net
(cd out && yosys -q -p "read_verilog -defer net.v; hierarchy -check -top net_mlut; proc; check -assert")
passes_sim out SIM=icarus
"$BMCC" verify "${net[@]}" --image out/net.mlut --simulator verilator >log.txt
expect_text "netlist, under random stalls, against bmcc's model: bit for bit" log.txt
"$BMCC" verify "${net[@]}" --image out/net.mlut >log.txt
expect_text "tables, under random stalls, against bmcc's model: bit for bit" log.txt

"$python" "$SRCDIR/tests/mlut/flip.py" out/net.mlut flipped.mlut
[[ $(cmp -l out/net.mlut flipped.mlut | wc -l) == 1 ]] || fail "more than one byte changed"
if "$BMCC" verify "${net[@]}" --image flipped.mlut >log.txt; then fail "a flipped bit passed"; fi
expect_text DIFFERENT log.txt
[[ $(tail -n 1 log.txt) == FAIL ]] || fail "no FAIL in: $(cat log.txt)"

head -c 5000 out/net.mlut >short.mlut
expect_error 1 "its length" "$BMCC" verify "${net[@]}" --image short.mlut
expect_error 1 "compiled with" "$BMCC" verify net.bmn --fabric mlut --image out/net.mlut

# Line buffers are read and written in the same cycle, and BM layers have tables of their own.
echo 'input x: f32[1,1,6,6]; output x - conv(2, 3) - relu - maxpool(2) - fc(2)' >conv.bmn
"$BMCC" verify conv.bmn --bm=conv --no-tune --input-range 0:1 --fabric mlut --name module >log.txt
expect_text "bit for bit" log.txt
