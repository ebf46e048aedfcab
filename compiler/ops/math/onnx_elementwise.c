/* ONNX's remaining elementwise operators: remainders, shifts, negations and tests. */
#include "ops/math/algebra.h"

struct mod {
    bool fmod;
};

static const struct bm_attr mod_attrs[] = {{BM_ATTR(struct mod, fmod)}, {0}};

/* Without `fmod`, a remainder whose sign is not the divisor's gains the divisor. */
static bool mod_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *divisor = use->in[1];
    struct bm_node *rest = bm_binary(g, &bm_op_rem, use->in[0], divisor);
    if (((const struct mod *)use->attrs)->fmod || !bm_dtype_is_signed(divisor->type.dtype))
        return yield(use, rest);
    struct bm_node *signs =
        mul(g, bm_unary(g, &bm_op_sign, rest), bm_unary(g, &bm_op_sign, divisor));
    return yield(
        use, bm_where(g, bm_binary_scalar(g, &bm_op_less, signs, 0), add(g, rest, divisor), rest));
}

const struct bm_op bm_op_onnx_mod = {
    .onnx = "Mod",
    .doc = "The remainder, with the divisor's sign or, with fmod, the dividend's.",
    .inputs = 2,
    BM_ATTRS(struct mod, mod_attrs),
    .expand = mod_expand,
};

struct shift {
    enum { LEFT, RIGHT } direction;
};

static const char *const directions[] = {"LEFT", "RIGHT", NULL};
static const struct bm_attr shift_attrs[] = {
    {BM_CHOICE(struct shift, direction, directions), .required = true}, {0}};

static bool shift_expand(struct bm_graph *g, const struct bm_use *use)
{
    bool left = ((const struct shift *)use->attrs)->direction == LEFT;
    return yield(
        use, bm_binary(g, left ? &bm_op_shift_left : &bm_op_shift_right, use->in[0], use->in[1]));
}

const struct bm_op bm_op_onnx_bit_shift = {
    .onnx = "BitShift",
    .doc = "Shifts bits.",
    .inputs = 2,
    BM_ATTRS(struct shift, shift_attrs),
    .expand = shift_expand,
};

/* Flips the bits that the type's value with every bit set has. */
static bool not_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *x = use->in[0];
    return yield(use, bm_binary_scalar(g, &bm_op_bit_xor, x,
                                       bm_dtype_is_signed(x->type.dtype) ? -1 : INFINITY));
}

const struct bm_op bm_op_onnx_not = {
    .onnx = "Not", .doc = "Logical not.", .inputs = 1, .expand = not_expand};
const struct bm_op bm_op_onnx_bitwise_not = {
    .onnx = "BitwiseNot", .doc = "Not, bit by bit.", .inputs = 1, .expand = not_expand};

static bool reciprocal_expand(struct bm_graph *g, const struct bm_use *use)
{
    return yield(use, divide(g, bm_number_like(g, use->in[0], 1), use->in[0]));
}

const struct bm_op bm_op_onnx_reciprocal = {
    .onnx = "Reciprocal", .doc = "1 / x.", .inputs = 1, .expand = reciprocal_expand};

static bool is_nan_expand(struct bm_graph *g, const struct bm_use *use)
{
    return yield(use, negation(g, bm_binary(g, &bm_op_equal, use->in[0], use->in[0])));
}

const struct bm_op bm_op_onnx_is_nan = {
    .onnx = "IsNaN", .doc = "Whether x is NaN.", .inputs = 1, .expand = is_nan_expand};

struct is_inf {
    bool detect_negative, detect_positive;
};

static const struct bm_attr is_inf_attrs[] = {
    {BM_ATTR(struct is_inf, detect_negative)}, {BM_ATTR(struct is_inf, detect_positive)}, {0}};

/* Nothing equals NaN, which so stands for an infinity that is not looked for. */
static bool is_inf_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct is_inf *attrs = use->attrs;
    struct bm_node *x = use->in[0];
    struct bm_node *low =
        bm_binary_scalar(g, &bm_op_equal, x, attrs->detect_negative ? -INFINITY : NAN);
    struct bm_node *high =
        bm_binary_scalar(g, &bm_op_equal, x, attrs->detect_positive ? INFINITY : NAN);
    return bm_need_kind(g, x, BM_FLOATS) && yield(use, bm_binary(g, &bm_op_bit_or, low, high));
}

const struct bm_op bm_op_onnx_is_inf = {
    .onnx = "IsInf",
    .doc = "Whether x is infinite.",
    .inputs = 1,
    BM_ATTRS(struct is_inf, is_inf_attrs),
    .defaults = &(const struct is_inf){true, true},
    .expand = is_inf_expand,
};
