# shellcheck shell=bash
# --threads: the same bits as one thread, with OpenMP and without it.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"

cat >large.bmn <<'EOF'
input image: f32[1, 3, 46, 46]
wide = image - conv(32, 3, pad=1) - relu
output scores = wide - (conv(32, 3, pad=1) + identity) - relu
    - conv(32, 3, pad=1, groups=32) - conv(24, 3, stride=2, pad=1) - relu - maxpool(2) - fc(130)
EOF
cat >main.c <<'EOF'
#include <string.h>
#include "one.h"
#include "three.h"

static char workspace[THREE_WORKSPACE_BYTES + ONE_WORKSPACE_BYTES];
static float x[ONE_INPUT0_COUNT], expected[ONE_OUTPUT0_COUNT], got[ONE_OUTPUT0_COUNT];

int main(void)
{
    for (int run = 0; run < 3; run++) {
        for (int i = 0; i < ONE_INPUT0_COUNT; i++)
            x[i] = (float)(i * (run + 7) % 251) / 251;
        one_run(x, expected, workspace);
        memset(workspace, 255, sizeof workspace);
        three_run(x, got, workspace);
        if (memcmp(got, expected, sizeof got) != 0)
            return 1;
    }
    return 0;
}
EOF
export OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive

run_with() {
    cc -std=c99 -Wall -Wextra -Werror "$1" three.c one.o main.o -o main -lm
    ./main || fail "three threads differ from one, with $1"
}

# same_bits KERNEL OPTIONS...: with those options, KERNEL is among the shared ones.
same_bits() {
    local kernel=$1
    shift
    "$BMCC" large.bmn -t simd "$@" --name one >/dev/null
    "$BMCC" large.bmn -t simd "$@" --name three --threads 3 >/dev/null
    grep -A1 '^    BM_FOR_PARTS' three.c >shared.txt
    expect_text "$kernel" shared.txt
    cc -std=c99 -Wall -Wextra -Werror -c one.c main.c
    run_with -fopenmp
}

same_bits product
run_with -fno-openmp
same_bits qconv --int --input-range 0:1
same_bits bmconv --bm=conv --no-tune

echo 'input x: f32[1, 20]; output x - fc(10)' >small.bmn
"$BMCC" small.bmn --threads
! grep -q _OPENMP small.c || fail "a small model is not worth threads"
"$BMCC" verify small.bmn --threads=2 >/dev/null
expect_error 2 "--threads is '0', but must be from 1 to 256" "$BMCC" small.bmn --threads 0
expect_error 2 "--threads needs -t c or -t simd" "$BMCC" small.bmn --threads -t verilog
