#!/bin/bash
# A model's names stay text in every file, and paths may hold spaces and accents.
# shellcheck source=tests/rtl/lib.sh disable=SC2016
. "$SRCDIR/tests/rtl/lib.sh"
need_program iverilog verilator yosys make "$python"

cat >'modèle $(touch made); un.bmn' <<'END'
input a "a */ `undef X \\": f32[1,2]
input b "é\x0aendmodule \"q\" | @PORT@ $(shell touch made)": f32[1,2]
s = add(a, b) @ "verilator lint_off X\x0a`include \"made\" /* synthesis translate_off */" "Add"
output "y'; !touch made; #" = s
t = mul(s, a) @ "(* keep *) \\" "Mul"
output "%s%n\x09\\" = t
END
folder="déjà vu/l'été 1"
mkdir -p "$folder" 'tmp é'
export TMPDIR="$PWD/tmp é"
"$BMCC" verify modèle*.bmn -t verilog --input-range -1:1 --bits 8 -o "$folder" >log.txt
expect_text "bit for bit" log.txt
name=$(basename "$folder"/*.json .json)

"$python" - "$folder/$name.json" <<'END'
import json, sys
manifest = json.load(open(sys.argv[1], encoding="utf-8"))
names = [port["name"] for port in manifest["inputs"] + manifest["outputs"]]
assert names == ['a */ `undef X \\', 'é\nendmodule "q" | @PORT@ $(shell touch made)',
                 "y'; !touch made; #", '%s%n\t\\'], names
END
[[ $(grep -c '^| `[sm]1\?_axis` | `[^`|]*` |' "$folder/README.md") == 4 ]] || fail "the README's ports"

unset TMPDIR
passes_sim "$folder" SIM=icarus
expect_text "one port after another" sim.txt
passes_sim "$folder" SIM=verilator
(cd "$folder" && passes_lint . "$name")
make -s -C "$folder" synth >cells.txt
expect_text SB_LUT4 cells.txt
make -s -C "$folder" clean
[[ -z $(ls -A "$folder/build") ]] || fail "make clean left $(ls "$folder/build")"
[[ -z $(find . -name made) ]] || fail "a name was run"
