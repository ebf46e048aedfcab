# shellcheck shell=bash
# Each vector layer gives the portable one's bits, on the values where instructions differ.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"

# build ISA COMPILER...
build() {
    "${@:2}" -std=c99 -O1 -Wall -Wextra -Werror -I"$SRCDIR" -I"$SRCDIR/runtime/isa/$1" \
        "$SRCDIR/tests/ports/vector_layer.c" -o layer -lm
}

build portable cc
./layer >expected

# on_x86 ISA FLAG: compiled on every x86-64, and run where the CPU has the flag.
on_x86() {
    build "$1" cc
    grep -qw "$2" /proc/cpuinfo || { echo "SKIP: this machine does not run $1" && return; }
    ./layer | diff expected - || fail "$1 differs"
}

if [[ $(uname -m) == x86_64 ]]; then
    on_x86 avx2 avx2
    on_x86 avx512 avx512_vpopcntdq
fi

need_program aarch64-linux-gnu-gcc qemu-aarch64
for arch in armv8-a armv8.2-a+dotprod armv8.2-a+i8mm; do
    build neon aarch64-linux-gnu-gcc -static -march=$arch
    qemu-aarch64 -cpu max ./layer | diff expected - || fail "neon differs on $arch"
done
