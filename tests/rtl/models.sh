#!/bin/bash
# Every trained model that has hardware, with no options: bit for bit against the interpreter, near
# its stored outputs, and clean in three tools. `make check-hardware` runs it, and MODELS is a
# regular expression that chooses some by name.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"
need_path "$SHARED/models" "$SHARED/cases"
need_program iverilog verilator yosys make
need_modules onnx

# check_model FILE [FOLDER], which holds its stored sample.
check_model() {
    local shapes=()
    [[ -z ${2:-} ]] || mapfile -t shapes < <("$python" "$SRCDIR/tests/rtl/stored.py" shapes "$2")
    "$BMCC" verify "$1" -t verilog --name net -o out --samples "${SAMPLES:-2}" "${shapes[@]}"
    [[ -z ${2:-} ]] || "$python" "$SRCDIR/tests/rtl/stored.py" check "$2" out

    # Some cases differ only in how they were exported.
    local seen
    seen=clean-$(sed '/^ *\/\//d' out/net.v | cksum | tr ' ' -)
    [[ ! -e $seen ]] || return 0
    passes_lint out net
    iverilog -g2005 -o out/build/sim.vvp out/net_tb.v out/net.v
    passes_yosys out net
    touch "$seen"
}

failed=()
for path in "$SHARED"/models/*/ "$SHARED"/cases/torch_*/ "$SRCDIR"/examples/models/*.onnx; do
    name=$(basename "$path" .onnx)
    [[ $name =~ ${MODELS:-.} && $name != dtln_lstm && $name != ultraface ]] || continue
    echo "== $name"
    rm -rf out
    set +e
    (
        set -e
        if [[ -d $path ]]; then check_model "$path/model.onnx" "$path"; else check_model "$path"; fi
    )
    status=$?
    set -e
    ((status == 0)) || failed+=("$name")
done
((${#failed[@]} == 0)) || fail "${failed[*]}"
echo PASS
