#!/bin/bash
# What `make fuzz` runs, in the build folder. It builds the targets with clang under fuzz/, where
# their corpora and any findings stay.
#
#   TARGETS="onnx dsl data"  which to run, one after another
#   MINUTES=20               of CPU time for each
set -euo pipefail
sanitizers=address,undefined
read -ra targets <<<"${TARGETS:-onnx dsl data}"

# Every run makes and removes files, which on a disk takes most of the time.
[[ ! -w /dev/shm ]] || export TMPDIR=/dev/shm

mkdir -p fuzz
cd fuzz
# Under -Os kernels are neither inlined nor unrolled, which with sanitizers takes many minutes.
[[ -f Makefile ]] || "$SRCDIR/configure" -q CC=clang \
    CFLAGS="-Os -g1 -fsanitize=fuzzer-no-link,$sanitizers -fno-sanitize-recover=all"
make -s
make -s "${targets[@]/#/tests/fuzz/fuzz_}"
"${PYTHON:-python3}" "$SRCDIR/tests/fuzz/seeds.py"

for target in "${targets[@]}"; do
    # libFuzzer's own limit is in wall time, so it runs in turns until the CPU time is used.
    for ((left = ${MINUTES:-20} * 60; left > 0; left -= used + 1)); do
        TIMEFORMAT='%0U + %0S'
        used=$({ time G_SLICE=always-malloc "tests/fuzz/fuzz_$target" "$target" -max_len=4096 \
            -max_total_time=$((left + 60)) -timeout=120 -rss_limit_mb=4096 -close_fd_mask=2 \
            -dict="$SRCDIR/tests/fuzz/numbers.dict" -artifact_prefix="$target-" \
            >"$target.log" 2>&1; } 2>&1) || {
            tail -n 40 "$target.log"
            exit 1
        }
        echo "$target: $((used)) s, $(grep DONE "$target.log")"
    done
done
