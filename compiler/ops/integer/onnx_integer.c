/* ConvInteger and MatMulInteger, whose 32-bit sums are exact.
 *
 * With constant weights, each is written as a float layer between dequantize and quantize, all at
 * scale 1, which the integer-layers pass makes a qconv. Weights that come at run time are cut into
 * digits so short that float sums of their products are exact too. */
#include "ops/integer/linear.h"
#include "ops/math/math.h"
#include "ops/move/move.h"

enum { OPERAND_BITS = 8, FLOAT_BITS = 24 };

static struct bm_node *product(struct bm_graph *g, const struct bm_use *use, struct bm_node *x,
                               struct bm_node *w)
{
    static const struct bm_result sums = {
        .word = {.bits = 32, .is_signed = true, .scale = 1}, .min = INT32_MIN, .max = INT32_MAX};
    struct bm_node *y = bm_apply_in_float(g, use, use->op->detail, 2, (struct bm_node *[]){x, w});
    return BM_ADD(g, &bm_op_words, NULL, BM_ADD(g, &bm_op_quantize, &sums, y));
}

static struct bm_node *centred(struct bm_graph *g, struct bm_node *x, struct bm_node *zero)
{
    return bm_dequantize_linear(g, x, bm_scalar(g, BM_F32, 1), zero);
}

/* The sum over w's digits, of `bits` bits each, from the highest down. */
static struct bm_node *product_by_digits(struct bm_graph *g, const struct bm_use *use,
                                         struct bm_node *x, struct bm_node *w, int bits)
{
    struct bm_node *sum = NULL;
    for (int place = (OPERAND_BITS - 1) / bits * bits; place > 0; place -= bits) {
        struct bm_node *digit =
            bm_unary(g, &bm_op_floor, bm_binary_scalar(g, &bm_op_div, w, 1 << place));
        struct bm_node *part =
            bm_binary_scalar(g, &bm_op_mul, product(g, use, x, digit), 1 << place);
        if (!part)
            return NULL;
        sum = sum ? bm_binary(g, &bm_op_add, sum, part) : part;
        w = bm_binary(g, &bm_op_sub, w, bm_binary_scalar(g, &bm_op_mul, digit, 1 << place));
    }
    return sum ? bm_binary(g, &bm_op_add, sum, product(g, use, x, w)) : product(g, use, x, w);
}

/* A zero point that words cannot hold is taken off afterwards, times the layer's sums for an input
 * of ones. */
static struct bm_node *product_less_zero(struct bm_graph *g, const struct bm_use *use,
                                         struct bm_node *w, struct bm_node *zero)
{
    struct bm_type ones = use->in[0]->type;
    ones.dtype = BM_F32;
    if (ones.rank > 1)
        ones.dim[0] = 1;
    struct bm_node *y = product(g, use, centred(g, use->in[0], NULL), w);
    struct bm_node *unit = y ? product(g, use, bm_const_fill(g, ones, 1), w) : NULL;
    return bm_binary(g, &bm_op_sub, y, bm_binary(g, &bm_op_mul, unit, bm_cast(g, zero, BM_I32)));
}

static bool expand_product(struct bm_graph *g, const struct bm_use *use, int64_t fan_in)
{
    struct bm_node *x = use->in[0];
    struct bm_node *zero = use->in[2];
    if (bm_dtype_size(x->type.dtype) != 1 || bm_dtype_size(use->in[1]->type.dtype) != 1)
        return BM_FAIL(g, "the operands are %s and %s, but must be u8 or i8",
                       bm_type_text(g->ctx, &x->type), bm_type_text(g->ctx, &use->in[1]->type));
    int digit_bits = FLOAT_BITS - OPERAND_BITS - (int)g_bit_storage((gulong)MAX(fan_in - 1, 0));
    if (digit_bits < 1)
        return BM_FAIL(g, "each sum has over 32768 terms, so it could pass 32 bits");
    struct bm_node *w = centred(g, use->in[1], use->in[3]);
    double value = 0;
    if (!w)
        return false;
    if (!w->data || x->data || w->type.rank < 2 || (w->type.rank > 2 && !use->op->attrs))
        use->out[0] = product_by_digits(g, use, centred(g, x, zero), w, digit_bits);
    else if (!zero || bm_is_one_number(zero, &value))
        use->out[0] = product(g, use, centred(g, x, zero), w);
    else
        use->out[0] = product_less_zero(g, use, w, zero);
    return use->out[0] != NULL;
}

static bool conv_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_type *w = &use->in[1]->type;
    if (use->in[2] && bm_type_count(&use->in[2]->type) != 1)
        return BM_FAIL(g, "the input's zero point is %s, but must be one value",
                       bm_type_text(g->ctx, &use->in[2]->type));
    return bm_align_parameter(g, &use->in[2], use->in[0], 0) &&
           bm_align_parameter(g, &use->in[3], use->in[1], 0) &&
           expand_product(g, use, bm_type_span(w, MIN(1, w->rank), w->rank));
}

/* Zero points may be given for the rows of the first operand and the columns of the second. */
static bool align_zero(struct bm_graph *g, struct bm_node **zero, const struct bm_node *x, int axis,
                       int summed_axis)
{
    if (!*zero || (*zero)->type.rank <= 1 || bm_type_count(&(*zero)->type) == 1)
        return bm_align_parameter(g, zero, x, axis);
    const struct bm_type *type = &(*zero)->type;
    return type->dim[type->rank + summed_axis] == 1 ||
           BM_FAIL(g, "a zero point is %s, but must not vary along the axis that is summed",
                   bm_type_text(g->ctx, type));
}

static bool matmul_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_type *a = &use->in[0]->type;
    return align_zero(g, &use->in[2], use->in[0], -2, -1) &&
           align_zero(g, &use->in[3], use->in[1], -1, -2) &&
           expand_product(g, use, a->rank ? a->dim[a->rank - 1] : 1);
}

const struct bm_op bm_op_onnx_conv_integer = {
    .onnx = "ConvInteger",
    .doc = "Conv of 8-bit integers, with exact sums of up to 32768 terms.",
    .detail = "Conv",
    .inputs = 2,
    .max_inputs = 4,
    BM_ATTRS(struct bm_wrapped, bm_wrapped_conv_attrs),
    .defaults = &bm_wrapped_defaults,
    .expand = conv_expand,
};

const struct bm_op bm_op_onnx_matmul_integer = {
    .onnx = "MatMulInteger",
    .doc = "MatMul of 8-bit integers, with exact sums of up to 32768 terms.",
    .detail = "MatMul",
    .inputs = 2,
    .max_inputs = 4,
    .expand = matmul_expand,
};
