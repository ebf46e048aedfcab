# shellcheck shell=bash
# Generated C as users take it: no warnings in gcc or clang, no dependency but libm, nothing
# mutable, several models in one program, a header that C++ reads, and the same bytes every time.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"

model=$SRCDIR/examples/models/fashion.onnx
"$BMCC" "$model" --name plain
"$BMCC" "$model" --name vector -t simd
"$BMCC" "$model" --name plain_bm --bm=all --no-tune >/dev/null
"$BMCC" "$model" --name vector_bm --bm=conv --no-tune -t simd >/dev/null
"$BMCC" "$model" --name vector_bm --bm=conv --no-tune -t simd -o again >/dev/null
cmp vector_bm.c again/vector_bm.c

for compiler in clang cc; do
    command -v $compiler >/dev/null || { echo "SKIP: $compiler is not installed" && continue; }
    $compiler -std=c99 -O2 -Wall -Wextra -Werror -c plain.c vector.c plain_bm.c vector_bm.c
done
! nm ./*.o | grep -E ' [bBdDC] ' || fail "generated C has mutable data"
! nm -u ./*.o | grep -E 'alloc|printf|abort|assert' || fail "generated C needs more than libm"

cat >main.cc <<'EOF'
#include <cmath>
#include "plain.h"
#include "plain_bm.h"
#include "vector.h"
#include "vector_bm.h"

int main()
{
    static char workspace[PLAIN_WORKSPACE_BYTES + VECTOR_WORKSPACE_BYTES +
                          PLAIN_BM_WORKSPACE_BYTES + VECTOR_BM_WORKSPACE_BYTES];
    float x[PLAIN_INPUT0_COUNT], a[PLAIN_OUTPUT0_COUNT], b[VECTOR_OUTPUT0_COUNT];
    for (int i = 0; i < PLAIN_INPUT0_COUNT; i++)
        x[i] = (i % 29) / 29.0f;
    plain_bm_run(x, a, workspace);
    vector_bm_run(x, b, workspace);
    plain_run(x, a, workspace);
    vector_run(x, b, workspace);
    for (int i = 0; i < PLAIN_OUTPUT0_COUNT; i++)
        if (!(std::fabs(a[i] - b[i]) < 1e-3))
            return 1;
    return 0;
}
EOF
need_program c++
c++ -Wall -Wextra -Werror main.cc ./*.o -o main
./main
