/* ONNX's elementwise operators of several operands: arithmetic, comparison, logic and Where. */
#include "ops/math/algebra.h"

/* Before opset 7, the second operand broadcasts from `axis` on. */
struct legacy {
    bool broadcast;
    int64_t axis;
};

static const struct bm_attr legacy_attrs[] = {
    {BM_ATTR(struct legacy, broadcast)}, {BM_ATTR(struct legacy, axis)}, {0}};
static const struct legacy legacy_defaults = {.axis = BM_UNSET};

struct pairing {
    const struct bm_op *op;
    bool swapped;
};

static struct bm_node *second_operand(struct bm_graph *g, const struct bm_use *use)
{
    const struct legacy *legacy = use->attrs;
    int rank = use->in[0]->type.rank;
    int64_t axis = legacy->axis;
    if (!legacy->broadcast || axis == BM_UNSET || use->in[1]->type.rank == 0)
        return use->in[1];
    if (!bm_check_axis(g, &axis, rank))
        return NULL;
    if (axis + use->in[1]->type.rank <= rank)
        return bm_place_at(g, use->in[1], (int)axis, rank);
    BM_FAIL(g, "the second operand, %s, does not fit from axis %d",
            bm_shape_text(g->ctx, &use->in[1]->type), (int)axis);
    return NULL;
}

static bool pair_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct pairing *pairing = use->op->detail;
    struct bm_node *a = use->in[0];
    struct bm_node *b = second_operand(g, use);
    return yield(use, pairing->swapped ? bm_binary(g, pairing->op, b, a)
                                       : bm_binary(g, pairing->op, a, b));
}

#define LEGACY BM_ATTRS(struct legacy, legacy_attrs), .defaults = &legacy_defaults
#define PAIR(type, primitive, swap, text)                                      \
    .onnx = (type), .doc = (text), .inputs = 2, LEGACY, .expand = pair_expand, \
    .detail = &(const struct pairing)                                          \
    {                                                                          \
        &bm_op_##primitive, (swap)                                             \
    }

const struct bm_op bm_op_onnx_add = {PAIR("Add", add, false, "Adds.")};
const struct bm_op bm_op_onnx_sub = {PAIR("Sub", sub, false, "Subtracts.")};
const struct bm_op bm_op_onnx_mul = {PAIR("Mul", mul, false, "Multiplies.")};
const struct bm_op bm_op_onnx_div = {PAIR("Div", div, false, "Divides.")};
const struct bm_op bm_op_onnx_equal = {PAIR("Equal", equal, false, "a = b.")};
const struct bm_op bm_op_onnx_less = {PAIR("Less", less, false, "a < b.")};
const struct bm_op bm_op_onnx_greater = {PAIR("Greater", less, true, "a > b.")};
const struct bm_op bm_op_onnx_less_or_equal = {PAIR("LessOrEqual", less_equal, false, "a <= b.")};
const struct bm_op bm_op_onnx_greater_or_equal = {
    PAIR("GreaterOrEqual", less_equal, true, "a >= b.")};
const struct bm_op bm_op_onnx_and = {PAIR("And", bit_and, false, "Logical and.")};
const struct bm_op bm_op_onnx_or = {PAIR("Or", bit_or, false, "Logical or.")};
const struct bm_op bm_op_onnx_xor = {PAIR("Xor", bit_xor, false, "Exclusive or.")};
const struct bm_op bm_op_onnx_bitwise_and = {
    PAIR("BitwiseAnd", bit_and, false, "And, bit by bit.")};
const struct bm_op bm_op_onnx_bitwise_or = {PAIR("BitwiseOr", bit_or, false, "Or, bit by bit.")};
const struct bm_op bm_op_onnx_bitwise_xor = {
    PAIR("BitwiseXor", bit_xor, false, "Exclusive or, bit by bit.")};

static bool is_natural(const struct bm_node *c)
{
    for (int64_t i = 0; c->data && i < bm_type_count(&c->type); i++) {
        double value = bm_load_real(c->data, c->type.dtype, i);
        if (value < 0 || value > INT8_MAX || value != floor(value))
            return false;
    }
    return c->data != NULL;
}

/* The exponent may be of another type, and the result has the base's. */
static bool pow_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *base = use->in[0];
    struct bm_node *exponent = second_operand(g, use);
    if (!exponent)
        return false;
    /* An integer past 2^24 would lose digits as a float. */
    enum bm_dtype dtype =
        exponent->type.dtype == BM_F32 && !is_natural(exponent) ? BM_F32 : base->type.dtype;
    struct bm_node *x = bm_cast(g, base, dtype);
    bool fixed = exponent->data && bm_type_count(&exponent->type) == 1 &&
                 exponent->type.rank <= base->type.rank;
    double power = fixed ? bm_load_real(exponent->data, exponent->type.dtype, 0) : 0;
    struct bm_node *y = power == 2   ? square(g, base)
                        : power == 3 ? mul(g, square(g, base), base)
                                     : bm_binary(g, &bm_op_pow, x, bm_cast(g, exponent, dtype));
    return yield(use, bm_cast(g, y, base->type.dtype));
}

const struct bm_op bm_op_onnx_pow = {
    .onnx = "Pow", .doc = "Raises to a power.", .inputs = 2, LEGACY, .expand = pow_expand};

static struct bm_node *fold_inputs(struct bm_graph *g, const struct bm_use *use,
                                   const struct bm_op *op)
{
    struct bm_node *y = use->in[0];
    for (int i = 1; i < use->n_in; i++)
        y = bm_binary(g, op, y, use->in[i]);
    return y;
}

static bool variadic_expand(struct bm_graph *g, const struct bm_use *use)
{
    return yield(use, fold_inputs(g, use, use->op->detail));
}

static bool mean_expand(struct bm_graph *g, const struct bm_use *use)
{
    return yield(use, bm_binary_scalar(g, &bm_op_div, fold_inputs(g, use, &bm_op_add), use->n_in));
}

#define VARIADIC(type, text) .onnx = (type), .doc = (text), .inputs = 1, .max_inputs = BM_VARIADIC

const struct bm_op bm_op_onnx_sum = {VARIADIC("Sum", "Adds all its inputs."),
                                     .expand = variadic_expand, .detail = &bm_op_add};
const struct bm_op bm_op_onnx_min = {VARIADIC("Min", "The smallest of its inputs."),
                                     .expand = variadic_expand, .detail = &bm_op_min};
const struct bm_op bm_op_onnx_max = {VARIADIC("Max", "The largest of its inputs."),
                                     .expand = variadic_expand, .detail = &bm_op_max};
const struct bm_op bm_op_onnx_mean = {VARIADIC("Mean", "The mean of its inputs."),
                                      .expand = mean_expand};

static bool where_expand(struct bm_graph *g, const struct bm_use *use)
{
    return yield(use, bm_where(g, use->in[0], use->in[1], use->in[2]));
}

const struct bm_op bm_op_onnx_where = {
    .onnx = "Where", .doc = "Chooses by a condition.", .inputs = 3, .expand = where_expand};
