#!/bin/bash
# Each way to fold a layer, against the interpreter and within the cycles that were asked.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"
need_program iverilog verilator yosys make

# check_fold SHAPE LAYERS CYCLES PATTERN OPTION...: leaves the folder in out. Its instances must
# match PATTERN.
check_fold() {
    rm -rf out
    printf 'input x: f32[1,%s]\noutput x - %s\n' "$1" "$2" >net.bmn
    "$BMCC" net.bmn -t verilog --cycles "$3" -o out "${@:5}" &>log.txt || fail "$*: $(cat log.txt)"
    tr -s ' \n' ' ' <out/net.v | sed 's/endmodule.*//' | grep -qE "$4" ||
        fail "$*: $(sed "/endmodule/q" out/net.v)"
    (($(manifest_number cycles_per_sample out/net.json) <= $3)) || fail "$*: too slow"
    passes_sim out SIM=icarus
    passes_lint out net
}

bm=(--bm=all --no-tune)
several='([2-9]|[1-9][0-9]+)'

# Pixels share a schedule: where windows overlap, and where the delay line drops what lies between.
check_fold 8,5,12 'conv(4, 3, pad=1)' 800 "PIXELS\($several" "${bm[@]}" --keep 1
check_fold 12,3,17 'conv(12, 3, stride=2)' 420 "PIXELS\($several" "${bm[@]}" \
    --keep 1 --input-range -1:1

# Pixels take turns at an exp table: with signs, and where the last team is not full.
check_fold 8,3,10 'conv(4, 3)' 300 "TURNS\($several" "${bm[@]}" --keep 0.4 --branches 5 \
    --input-range -1:1
check_fold 2,3,18 'conv(16, 3)' 120 'PIXELS\(4\).*TURNS\(3\)' "${bm[@]}" --keep 0.5 --branches 1

# Odd and depthwise layers give several words a cycle.
check_fold 5,4,4 'conv(5, 3, pad=1, groups=5)' 160 'GROUPS\(5\)' --input-range 0:1
check_fold 2,6,6 'conv(3, 3)' 40 'unrolled.*M_WORDS\(3\)' --input-range 0:1
[[ $(manifest_number lanes out/net.json) == 2 ]] || fail "$(cat out/net.json)"

# A port that is busy in nearly every cycle does not make its layer race: the port widens or, with
# no --cycles, the default gives way. Lanes are bounded by the products over the cycles.
# check_lanes SHAPE LAYERS MOST OPTION...
check_lanes() {
    printf 'input x: f32[1,%s]\noutput x - %s\n' "$1" "$2" >net.bmn
    "$BMCC" report net.bmn --input-range 0:1 --bits 8 --json "${@:4}" >report.json 2>log.txt
    (($(manifest_number lanes report.json) <= $3)) || fail "$*: $(grep lanes report.json)"
}
check_lanes 16,8,8 'conv(16, 3, pad=1)' $((16 * 16 * 9 * 64 / 1024)) --cycles 1040
check_lanes 64,32,32 'conv(4, 3, pad=1)' $((2 * 64 * 4 * 9 * 1024 / 65536)) -t verilog

# A sample in every cycle, with constants for weights: nothing multiplies.
check_fold 12 'fc(5) - relu - fc(3)' 1 'unrolled.*unrolled' --input-range 0:1
# shellcheck disable=SC2016
passes_yosys out net 'select -assert-none t:$mul'
check_fold 20 'fc(5) - relu - fc(3)' 1 'unrolled.*unrolled' "${bm[@]}" --input-range -1:1

# An int8 lane, with its adder, takes at most 240 LUT4s, even with its share of the
# buffer, control and ports of a design of only 16 lanes.
check_fold 8,6,6 'conv(8, 3)' 700 'net_dot' --input-range 0:1 --bits 8
"$BMCC" report net.bmn --input-range 0:1 --bits 8 --cycles 700 --synth ice40 --json >report.json
luts=$(sed -n 's/^ *"SB_LUT4": \([0-9]*\).*/\1/p' report.json)
((luts > 0 && luts <= 240 * 16 && $(manifest_number lanes report.json) == 16)) ||
    fail "$luts LUT4s in $(manifest_number lanes report.json) lanes"

# Products infer DSP blocks, or with NO_DSP are rows of adders that give the same sums.
check_fold 12 'fc(4)' 48 'net_(dot|sparse)' --input-range -1:1
(cd out && iverilog -g2005 -DNO_DSP -o rows.vvp net_tb.v net.v && vvp -n rows.vvp) >sim.txt
expect_text PASS sim.txt
(cd out && yosys -q -p 'read_verilog -defer net.v; synth_ice40 -dsp -top net -run :map_ram;
    select -assert-min 1 t:SB_MAC16') || fail "no DSP block was inferred"
