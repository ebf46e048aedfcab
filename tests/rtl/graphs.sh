#!/bin/bash
# What a graph's forks and rearrangements cost, and what is refused.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"
need_program iverilog make

# compile NAME TEXT
compile() {
    echo "$2" >"$1.bmn"
    "$BMCC" "$1.bmn" -t verilog --input-range 0:1 --bits 8 --name net -o "$1" 2>log.txt ||
        fail "$(cat log.txt)"
}

# expect_order NAME ORDER...: of all its ports.
expect_order() {
    local orders
    orders=$(tr -d ' \n' <"$1/net.json" | grep -o '"order":[^]]*]' | cut -d: -f2 | xargs)
    [[ $orders == "${*:2}" ]] || fail "$1 streams in the orders $orders"
}

deepest_buffer() {
    grep -o '[.]ADDRESS_BITS([0-9][0-9]*)$' "$1/net.v" | tr -dc '0-9\n' | sort -n | tail -n 1
}

# A 3x3 window needs 20 + 2 pixels, or 44 words, before its first result, and the shortcut must
# hold nearly that many: more than 32, and no more than 64. Any less, and the design hangs.
compile residual 'input x: f32[1,2,3,20]; output (x - conv(2, 3, pad=1)) + x'
passes_sim residual SIM=icarus
expect_order residual '[0,2,3,1]' '[0,2,3,1]'
[[ $(grep -c '^    net_queue' residual/net.v) == 1 ]] || fail "a queue too many or too few"
grep -A 1 '^    net_queue' residual/net.v >queue.txt
expect_text 'ADDRESS_BITS(6)' queue.txt
sed -i '/^    net_queue/{n; s/ADDRESS_BITS(6)/ADDRESS_BITS(5)/}' residual/net.v
if make -s -C residual sim SIM=icarus >sim.txt 2>&1; then fail "the queue is deeper than needed"; fi
expect_text hung sim.txt

# DepthToSpace and SpaceToDepth at a port buffer a row of 32 words or so, not all 512.
compile shuffle 'input x: f32[1,1,16,8]
    output DepthToSpace(x - conv(8, 1), blocksize=2, mode="CRD")'
passes_sim shuffle SIM=icarus
expect_order shuffle '[0,1,2,3]' '[0,2,3,1]'
compile unshuffle 'input x: f32[1,2,32,8]; output SpaceToDepth(x, blocksize=2) - conv(2, 1)'
passes_sim unshuffle SIM=icarus
expect_order unshuffle '[0,2,3,1]' '[0,2,3,1]'
(($(deepest_buffer shuffle) <= 7 && $(deepest_buffer unshuffle) <= 7)) || fail "too much is buffered"

# A depthwise transposed conv is split into phases like any other, and no zeros go between its inputs.
compile depthwise 'input x: f32[1,4,3,3]; output x - deconv(4, 4, stride=2, pad=1, groups=4)'
passes_sim depthwise SIM=icarus

echo 'input x: f32[1,4]; input idle: f32[1,4]; output x - fc(2)' >idle.bmn
expect_error 1 "idle" "$BMCC" idle.bmn -t verilog -o never
echo 'input x: f32[1,4]; output x - fc(2); output fixed = f32[2] {1, 2}' >fixed.bmn
expect_error 1 "fixed" "$BMCC" fixed.bmn -t verilog -o never
echo 'input a: f32[1,4]; input b: f32[1,4]; output a + b' >two.bmn
expect_error 1 "an array has one input and one output" "$BMCC" two.bmn --fabric mlut -o never
[[ ! -e never ]] || fail "a refusal left output"
