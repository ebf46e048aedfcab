# shellcheck shell=bash
# For the scripts that use tests/onnx/conform.
. "$SRCDIR/tests/lib.sh"

# Generated C is built without optimisation, which is quickest, but with the build's sanitizers.
sanitizers=$(grep -oE -- '-f(no-)?sanitize[^ ]*' <<<"${BUILD_CFLAGS:-}" | xargs || true)
export CONFORM_CC=${CONFORM_CC:-${CC:-cc} -O0 $sanitizers}

conform() {
    echo "conform $*"
    "$BUILDDIR/tests/onnx/conform" "$@"
}

# The scales of the quantised outputs, from the models' last nodes.
# shellcheck disable=SC2034
shared_steps=(
    --step kws_int8=1
    --step micro_kws_qdq=0.003921569
    --step micro_kws_qoperator=0.00390625
    --step resnet8_qonnx=0.125
    --step zoo_mnist_int8=59.930737
)
