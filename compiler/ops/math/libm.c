/* Elementwise primitives of one float, which libm computes. */
#include "ops/math/algebra.h"
#include "runtime/kernels/unary_scalar.h"

static enum bm_libm_op operation(const struct bm_node *n)
{
    return *(const enum bm_libm_op *)n->op->detail;
}

static bool libm_infer(struct bm_graph *g, struct bm_node *n)
{
    return bm_infer_kind(g, n, BM_FLOATS);
}

static void libm_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_unary_scalar_params p = {operation(n), (int32_t)bm_type_count(&n->type)};
    bm_allow_in_place(plan, n, n->in[0]);
    BM_CALL(plan, unary_scalar, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]));
}

extern const struct bm_op bm_op_sinh, bm_op_cosh;

static struct bm_node *libm_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                 G_GNUC_UNUSED int input)
{
    struct bm_node *x = n->in[0];
    switch (operation(n)) {
    case BM_LIBM_SIN:
        return mul(g, dy, bm_unary(g, &bm_op_cos, x));
    case BM_LIBM_COS:
        return mul(g, times(g, dy, -1), bm_unary(g, &bm_op_sin, x));
    case BM_LIBM_TAN:
        return mul(g, dy, plus(g, square(g, n), 1));
    case BM_LIBM_ASIN:
        return divide(g, dy, bm_unary(g, &bm_op_cos, n));
    case BM_LIBM_ACOS:
        return divide(g, times(g, dy, -1), bm_unary(g, &bm_op_sin, n));
    case BM_LIBM_ATAN:
        return divide(g, dy, plus(g, square(g, x), 1));
    case BM_LIBM_SINH:
        return mul(g, dy, bm_unary(g, &bm_op_cosh, x));
    case BM_LIBM_COSH:
        return mul(g, dy, bm_unary(g, &bm_op_sinh, x));
    case BM_LIBM_ASINH:
        return divide(g, dy, bm_unary(g, &bm_op_cosh, n));
    case BM_LIBM_ACOSH:
        return divide(g, dy, bm_unary(g, &bm_op_sinh, n));
    case BM_LIBM_ATANH:
        return divide(g, dy, one_minus(g, square(g, x)));
    default: /* rounding is flat almost everywhere */
        return times(g, dy, 0);
    }
}

/* `argument` brings any x into the function's domain, for the example. */
#define LIBM(text, type, operation, argument)                                                  \
    .name = #text, .onnx = (type), .inputs = 1, .traits = BM_ELEMENTWISE, .infer = libm_infer, \
    .lower = libm_lower, .grad = libm_grad, .detail = &(const enum bm_libm_op){(operation)},   \
    EXAMPLES("input x: f32[5]; output " #text "(" argument ")")

const struct bm_op bm_op_floor = {LIBM(floor, "Floor", BM_LIBM_FLOOR, "x"), .doc = "Rounds down."};

const struct bm_op bm_op_ceil = {LIBM(ceil, "Ceil", BM_LIBM_CEIL, "x"), .doc = "Rounds up."};

const struct bm_op bm_op_round = {LIBM(round, "Round", BM_LIBM_ROUND, "x"),
                                  .doc = "Rounds to the nearest integer, and ties to even."};

const struct bm_op bm_op_sin = {LIBM(sin, "Sin", BM_LIBM_SIN, "x"), .doc = "The sine."};

const struct bm_op bm_op_cos = {LIBM(cos, "Cos", BM_LIBM_COS, "x"), .doc = "The cosine."};

const struct bm_op bm_op_tan = {LIBM(tan, "Tan", BM_LIBM_TAN, "tanh(x)"), .doc = "The tangent."};

const struct bm_op bm_op_asin = {LIBM(asin, "Asin", BM_LIBM_ASIN, "sin(tanh(x))"),
                                 .doc = "The inverse sine."};

const struct bm_op bm_op_acos = {LIBM(acos, "Acos", BM_LIBM_ACOS, "sin(tanh(x))"),
                                 .doc = "The inverse cosine."};

const struct bm_op bm_op_atan = {LIBM(atan, "Atan", BM_LIBM_ATAN, "x"),
                                 .doc = "The inverse tangent."};

const struct bm_op bm_op_sinh = {LIBM(sinh, "Sinh", BM_LIBM_SINH, "x"),
                                 .doc = "The hyperbolic sine."};

const struct bm_op bm_op_cosh = {LIBM(cosh, "Cosh", BM_LIBM_COSH, "x"),
                                 .doc = "The hyperbolic cosine."};

const struct bm_op bm_op_asinh = {LIBM(asinh, "Asinh", BM_LIBM_ASINH, "x"),
                                  .doc = "The inverse hyperbolic sine."};

const struct bm_op bm_op_acosh = {LIBM(acosh, "Acosh", BM_LIBM_ACOSH, "exp(exp(tanh(x)))"),
                                  .doc = "The inverse hyperbolic cosine."};

const struct bm_op bm_op_atanh = {LIBM(atanh, "Atanh", BM_LIBM_ATANH, "sin(tanh(x))"),
                                  .doc = "The inverse hyperbolic tangent."};
