#!/bin/bash
# Random small models against the interpreter, with the timing that their manifests give.
# CHAINS=N runs more of them.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"
need_program iverilog verilator yosys make

for module in "$SRCDIR"/backends/verilog/rtl/*.v; do
    verilator --lint-only -Wall --default-language 1364-2005 -y "${module%/*}" "$module"
done

# run_chain SEED [bm|parts|graph]: leaves the folder in out.
run_chain() {
    rm -rf out
    local asked cycles latency
    asked=$("$BUILDDIR/tests/rtl/chain" "$1" out "${@:2}" 2>log.txt) || fail "chain $*: $(cat log.txt)"
    echo "chain $*: $(cat log.txt)"
    passes_sim out SIM=icarus
    cycles=$(manifest_number cycles_per_sample out/net.json)
    latency=$(manifest_number latency_cycles out/net.json)
    expect_text "cycles_per_sample $cycles, latency_cycles $latency" sim.txt
    ((cycles <= asked)) || fail "chain $* takes $cycles cycles, not $asked"
    cat out/net.v >>all.txt
}

for ((seed = 1; seed <= ${CHAINS:-70}; seed++)); do
    run_chain "$seed"
    if ((seed % 3 == 0)); then passes_lint out net; fi
    if ((seed % 10 == 0)); then passes_yosys out net; fi
done
for ((seed = 1; seed <= 8; seed++)); do
    run_chain "$seed" bm
    # shellcheck disable=SC2016
    passes_yosys out net 'select -assert-none t:$mul t:$div t:$mod t:$pow'
done

# Seed 144 pads both a window and its rows.
for seed in $(seq "${CHAINS:-30}") 144; do
    run_chain "$seed" parts
    if ((seed % 3 == 0)); then passes_lint out net; fi
    if ((seed % 15 == 0)); then passes_yosys out net; fi
done

for ((seed = 1; seed <= ${CHAINS:-40}; seed++)); do
    run_chain "$seed" graph
    if ((seed % 3 == 0)); then passes_lint out net; fi
    if ((seed % 10 == 0)); then passes_yosys out net; fi
done

for module in "$SRCDIR"/backends/verilog/rtl/*.v; do
    module=${module##*/bm_}
    expect_text "module net_${module%.v} " all.txt
done
