/* Elementwise primitives of one operand that run on vectors. libm.c has the others. */
#include "runtime/kernels/unary.h"

#include "ops/math/algebra.h"

static enum bm_unary_op operation(const struct bm_node *n)
{
    return *(const enum bm_unary_op *)n->op->detail;
}

static bool unary_infer(struct bm_graph *g, struct bm_node *n)
{
    return bm_infer_kind(g, n, operation(n) <= BM_UNARY_SIGN ? BM_NUMBERS : BM_FLOATS);
}

static void unary_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_unary_params p = {operation(n), n->type.dtype, (int32_t)bm_type_count(&n->type)};
    bm_allow_in_place(plan, n, n->in[0]);
    if (p.type == BM_F32)
        BM_CALL(plan, unary, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]));
    else
        BM_CALL(plan, unary_int, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]));
}

/* From the result where that is possible, so that the forward pass can work in place. */
static struct bm_node *unary_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                  G_GNUC_UNUSED int input)
{
    switch (operation(n)) {
    case BM_UNARY_RELU:
        return bm_binary(g, &bm_op_gate, dy, n);
    case BM_UNARY_NEG:
        return bm_unary(g, &bm_op_neg, dy);
    case BM_UNARY_ABS:
        return mul(g, dy, bm_unary(g, &bm_op_sign, n->in[0]));
    case BM_UNARY_SIGN:
        return times(g, dy, 0);
    case BM_UNARY_SQRT:
        return divide(g, times(g, dy, 0.5), n);
    case BM_UNARY_EXP:
        return mul(g, dy, n);
    case BM_UNARY_TANH:
        return mul(g, dy, one_minus(g, square(g, n)));
    case BM_UNARY_LOG:
        return divide(g, dy, n->in[0]);
    case BM_UNARY_SOFTPLUS:
        return mul(g, dy, bm_unary(g, &bm_op_sigmoid, n->in[0]));
    case BM_UNARY_ERF:
        return mul(g, times(g, dy, M_2_SQRTPI),
                   bm_unary(g, &bm_op_exp, times(g, square(g, n->in[0]), -1)));
    default:
        return mul(g, dy, mul(g, n, one_minus(g, n)));
    }
}

#define UNARY(text, type, operation)                                                             \
    .name = (text), .onnx = (type), .inputs = 1, .traits = BM_ELEMENTWISE, .infer = unary_infer, \
    .lower = unary_lower, .grad = unary_grad, .detail = &(const enum bm_unary_op)                \
    {                                                                                            \
        (operation)                                                                              \
    }

const struct bm_op bm_op_relu = {
    UNARY("relu", "Relu", BM_UNARY_RELU),
    .doc = "Replaces negative elements with zero.",
    EXAMPLES("input x: f32[17]; output relu(x)"),
};

const struct bm_op bm_op_neg = {
    UNARY("neg", "Neg", BM_UNARY_NEG),
    .doc = "Changes the sign. Integers wrap.",
    EXAMPLES("input x: f32[15]; output neg(x)"),
};

const struct bm_op bm_op_abs = {
    UNARY("abs", "Abs", BM_UNARY_ABS),
    .doc = "The magnitude. Integers wrap.",
    EXAMPLES("input x: f32[9]; output abs(x)", "input x: i8[9]; output abs(x)"),
};

const struct bm_op bm_op_sign = {
    UNARY("sign", "Sign", BM_UNARY_SIGN),
    .doc = "-1, 0 or 1.",
    EXAMPLES("input x: f32[17]; output sign(x)"),
};

const struct bm_op bm_op_sqrt = {
    UNARY("sqrt", "Sqrt", BM_UNARY_SQRT),
    .doc = "The square root.",
    EXAMPLES("input x: f32[7]; output sqrt(exp(x))"),
};

const struct bm_op bm_op_exp = {
    UNARY("exp", "Exp", BM_UNARY_EXP),
    .doc = "The exponential.",
    EXAMPLES("input x: f32[17]; output exp(x)"),
};

const struct bm_op bm_op_tanh = {
    UNARY("tanh", "Tanh", BM_UNARY_TANH),
    .doc = "The hyperbolic tangent.",
    EXAMPLES("input x: f32[17]; output tanh(x)"),
};

const struct bm_op bm_op_sigmoid = {
    UNARY("sigmoid", "Sigmoid", BM_UNARY_SIGMOID),
    .doc = "1 / (1 + exp(-x)).",
    EXAMPLES("input x: f32[15]; output sigmoid(x)"),
};

const struct bm_op bm_op_log = {
    UNARY("log", "Log", BM_UNARY_LOG),
    .doc = "The natural logarithm.",
    EXAMPLES("input x: f32[17]; output log(exp(tanh(x)))"),
};

const struct bm_op bm_op_softplus = {
    UNARY("softplus", "Softplus", BM_UNARY_SOFTPLUS),
    .doc = "log(1 + exp(x)), without overflow.",
    EXAMPLES("input x: f32[9]; output softplus(x)"),
};

const struct bm_op bm_op_erf = {
    UNARY("erf", "Erf", BM_UNARY_ERF),
    .doc = "The error function.",
    EXAMPLES("input x: f32[15]; output erf(x)"),
};

struct bm_node *bm_unary(struct bm_graph *g, const struct bm_op *op, struct bm_node *x)
{
    return BM_ADD(g, op, NULL, x);
}
