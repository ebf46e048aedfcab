#!/bin/bash
# --array, the report, and what the MLUT back end refuses.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"
need_program yosys iverilog make

echo 'input x: f32[1,8]; output x - fc(2)' >net.bmn
net=(net.bmn --binary --no-tune --input-range 0:1 --fabric mlut)

# The size that a refusal names works, as does a larger one, and a long thin one.
expect_error 1 "does not fit an array of 3x3" "$BMCC" "${net[@]}" --array 3x3 -o never
size=$(sed -n 's/.*it fits --array \([0-9x]*\),.*/\1/p' stderr.txt)
"$BMCC" report "${net[@]}" --array "$size" >report.txt
expect_text "MLUT array: $size, $((${size/x/*})) tiles" report.txt
expect_text "longest path" report.txt
"$BMCC" report "${net[@]}" --array 40x30 --json >report.json
expect_text '"sram_bits": 19660800' report.json
"$BMCC" "${net[@]}" --array 6x30 --name ripple -o thin
passes_sim thin SIM=icarus

# One cycle of reset is enough, even if it ends on the first clock edge.
cat >brief.v <<'END'
module brief;
    reg clk = 0, rst = 1;
    wire ready;
    ripple dut (.clk(clk), .rst(rst), .s_axis_tdata(1'b0), .s_axis_tvalid(1'b0),
                .s_axis_tlast(1'b0), .m_axis_tready(1'b1), .s_axis_tready(ready));
    initial repeat (20) #1 clk = !clk;
    always @(posedge clk) rst <= 0;
    initial #30 $display("ready is %b", ready);
endmodule
END
(cd thin && iverilog -o brief.vvp ../brief.v ripple.v && timeout 60 vvp -n brief.vvp) >sim.txt
expect_text "ready is 1" sim.txt

for file in net.v net.svg; do
    mkdir "with-$file"
    echo mine >"with-$file/$file"
    expect_error 1 "did not generate" "$BMCC" "${net[@]}" -o "with-$file"
done

# This one is refused before synthesis.
echo 'input x: f32[1,2048]; output x - fc(2048)' >huge.bmn
expect_error 1 "needs about" "$BMCC" huge.bmn --input-range 0:1 --cycles 5000000 --fabric mlut -o never

expect_error 1 "yosys is not installed; Debian's package is yosys" \
    env PATH=/nowhere "$BMCC" "${net[@]}" -o never
[[ ! -e never ]] || fail "a refusal left output"

expect_error 2 "one of: mlut" "$BMCC" net.bmn --fabric fpga
expect_error 2 "needs -t verilog" "$BMCC" net.bmn -t c --fabric mlut
expect_error 2 "needs --fabric mlut" "$BMCC" net.bmn -t verilog --array 9x9
for size in 9 0x9 9x9x9 9x99999 2000x2000; do
    expect_error 2 "must be WxH" "$BMCC" net.bmn --fabric mlut --array $size
done
