# shellcheck shell=bash
# For the scripts that train: it leaves a slice of Fashion-MNIST in data/.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"
need_path "$FASHION"

# slice FILE HEADER_BYTES SAMPLE_BYTES COUNT: the first samples of an IDX file, into data/.
slice() {
    gzip -dc "$FASHION/$1.gz" >whole
    {
        head -c 4 whole
        printf '\0\0%b' "$(printf '\\x%02x\\x%02x' $(($4 >> 8)) $(($4 & 255)))"
        head -c $(($2 + $3 * $4)) whole | tail -c +9
    } >"data/$1"
}
mkdir data
slice train-images-idx3-ubyte 16 784 4000
slice train-labels-idx1-ubyte 8 1 4000
slice t10k-images-idx3-ubyte 16 784 1000
slice t10k-labels-idx1-ubyte 8 1 1000

# at_least LABEL NUMBER FILE: the figure that follows LABEL.
at_least() {
    local got
    got=$(sed -n "s/.*$1 \([0-9.]*\).*/\1/p" "$3")
    awk "BEGIN { exit !(${got:-0} >= $2) }" || fail "expected '$1' of $2 or more in: $(cat "$3")"
}
