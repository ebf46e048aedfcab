# shellcheck shell=bash
# For the scripts that train on the small data sets of training_data.py, which it writes.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"
need_modules numpy
"$python" "$SRCDIR/tests/training_data.py"

# holds LABEL CONDITION: of the figure that follows LABEL in out.txt.
holds() {
    local got
    got=$(sed -n "s/^$1: \([0-9.e-]*\).*/\1/p" out.txt)
    if [[ -z $got ]] || ! awk "BEGIN { exit !($got $2) }"; then
        fail "expected '$1' $2 in: $(cat out.txt)"
    fi
}

run() {
    "$BMCC" "$@" >out.txt 2>err.txt || fail "bmcc $*: $(cat err.txt)"
}

# network NAME INPUT LAYERS
network() {
    echo "input x: f32[1, $2]; output x - $3" >"$1.bmn"
}
