# shellcheck shell=bash
# Checks on an output folder, for the scripts that test the Verilog back end.
# shellcheck source=tests/lib.sh
. "$SRCDIR/tests/lib.sh"
unset MAKEFLAGS MAKELEVEL
# Verilator's run-time library takes longer to compile than most designs.
if command -v ccache >/dev/null; then export OBJCACHE=${OBJCACHE-ccache}; fi

# passes_sim FOLDER [VARIABLE=VALUE...]
passes_sim() {
    make -s -C "$@" sim >sim.txt 2>&1 || fail "make sim in $1: $(cat sim.txt)"
    [[ $(tail -n 1 sim.txt) == PASS ]] || fail "make sim in $1: $(cat sim.txt)"
}

# passes_lint FOLDER NAME
passes_lint() {
    verilator --lint-only -Wall "$1/$2.v" || fail "$1/$2.v has lint"
}

# passes_yosys FOLDER NAME [COMMANDS]
passes_yosys() {
    (cd "$1" && yosys -q -p "read_verilog $2.v; hierarchy -check -top $2; proc; check -assert; ${3:-}") ||
        fail "Yosys on $1/$2.v"
}

# manifest_number KEY FILE
manifest_number() {
    sed -n "s/^ *\"$1\": \([0-9]*\),\{0,1\}$/\1/p" "$2" | head -n 1
}

# compare_estimates REPORT: prints the totals of `report --synth ice40` as cells of a table, each
# count by Yosys and then its estimate's error. Fails if the LUTs are more than 25% out.
compare_estimates() {
    awk '$1 == "total" { last = $0 }
        END {
            n = split(last, cell)
            for (i = n - 2; i <= n; i++) {
                count = cell[i]; estimate = cell[i - 3]
                gsub(",", "", count); gsub(",", "", estimate)
                error[i] = count + 0 ? 100 * (estimate / count - 1) : 100 * (estimate > 0)
                printf "| %s | %+.0f%% ", cell[i], error[i]
            }
            print "|"
            exit error[n - 2] > 25 || error[n - 2] < -25
        }' "$1"
}
