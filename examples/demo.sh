#!/bin/sh
# demo.sh BMCC FOLDER: takes the multipliers out of the example model, writes it as C and Verilog
# into FOLDER, proves both, and shows what that gained and cost.
set -eu
bmcc=$1
model=$(cd "$(dirname "$0")" && pwd)/models/fashion.onnx
data=${DATA:-/usr/share/datasets/fashion-mnist}
mkdir -p "$2"
cd "$2"

# step LOG ARGUMENTS...: shows and runs a bmcc command, and keeps what it prints in LOG.
step() {
    log=$1
    shift
    printf '\n$ bmcc %s\n' "$*"
    { "$bmcc" "$@" 2>&1 && echo 0 >status || echo 1 >status; } | tee "$log"
    [ "$(cat status)" = 0 ]
}

step tune.log "$model" --bm --data "$data" -t onnx -o fashion_bm.onnx
step c.log fashion_bm.onnx -t simd -o c
step rtl.log fashion_bm.onnx -t verilog -o rtl
step portable.log verify fashion_bm.onnx -t c --data "$data"
step after.log verify fashion_bm.onnx -t simd --data "$data"
step verilog.log verify fashion_bm.onnx -t verilog --data "$data"
step before.log verify "$model" -t simd --data "$data"

# column MODEL LOG: accuracy, microseconds, bytes and multiplications.
column() {
    "$bmcc" eval "$1" --data "$data" | sed -n 's/^accuracy: //p'
    sed -n 's/.* C: \([0-9.]*\) us a run, \([0-9,]*\) bytes.*/\1 \2/p' "$2"
    "$bmcc" report "$1" | awk '$1 == "total" && !seen++ { print $3 }'
}

printf '\n%-8s %14s %16s %16s %16s\n' '' 'test accuracy' 'us an image' 'weight bytes' multiplications
# shellcheck disable=SC2046,SC2183 # four words each
printf '%-8s %14s %16s %16s %16s\n' before $(column "$model" before.log) \
    after $(column fashion_bm.onnx after.log)
printf '\nThe tuned model, the C and the Verilog are in %s\n' "$PWD"
