/* QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. */
#include <inttypes.h>

#include "ops/integer/linear.h"
#include "ops/math/algebra.h"
#include "ops/move/move.h"

struct linear {
    int64_t axis, block_size, output_dtype;
    int64_t saturate;  /* concerns only 8-bit floats, which the importer refuses */
    int64_t precision; /* of the division; all floats compute as f32 */
};

bool bm_is_one_number(const struct bm_node *n, double *value)
{
    if (!n->data || bm_type_count(&n->type) != 1)
        return false;
    *value = bm_load_real(n->data, n->type.dtype, 0);
    return true;
}

bool bm_is_word_scale(const struct bm_node *scale, float *value)
{
    double number = 0;
    if (scale->type.dtype != BM_F32 || !bm_is_one_number(scale, &number))
        return false;
    *value = (float)number;
    return number > 0 && isnormal(*value);
}

static bool is_quantised_type(enum bm_dtype dtype)
{
    return dtype == BM_U8 || dtype == BM_I8 || dtype == BM_U16 || dtype == BM_I16 ||
           dtype == BM_I32;
}

/* The format of all of `dtype`'s values. False after an error. */
static bool whole_word(struct bm_graph *g, enum bm_dtype dtype, const struct bm_node *zero,
                       struct bm_word *word)
{
    if (!is_quantised_type(dtype))
        return BM_FAIL(g, "the quantised type is %s, but must be u8, i8, u16, i16 or i32",
                       bm_dtype_name(dtype));
    if (zero && zero->type.dtype != dtype)
        return BM_FAIL(g, "the zero point is %s, but the quantised values are %s",
                       bm_dtype_name(zero->type.dtype), bm_dtype_name(dtype));
    *word = (struct bm_word){.bits = 8 * (int64_t)bm_dtype_size(dtype),
                             .is_signed = bm_dtype_is_signed(dtype)};
    return true;
}

/* Constants stay in float, where folding follows the specification to the bit. */
static bool goes_through_words(const struct bm_node *x, const struct bm_node *scale,
                               const struct bm_node *zero, struct bm_word *word)
{
    double zero_point = 0;
    if (x->data || !bm_is_word_scale(scale, &word->scale) ||
        (zero && !bm_is_one_number(zero, &zero_point)))
        return false;
    word->zero = (int64_t)zero_point;
    return true;
}

struct bm_node *bm_quantize_linear(struct bm_graph *g, struct bm_node *x, struct bm_node *scale,
                                   struct bm_node *zero, enum bm_dtype to)
{
    struct bm_result result = {0};
    if (!x || !scale || !whole_word(g, to, zero, &result.word))
        return NULL;
    result.min = bm_word_min(&result.word);
    result.max = bm_word_max(&result.word);
    x = bm_cast(g, x, BM_F32);
    if (x && goes_through_words(x, scale, zero, &result.word))
        return BM_ADD(g, &bm_op_words, NULL, BM_ADD(g, &bm_op_quantize, &result, x));
    x = bm_unary(g, &bm_op_round, bm_binary(g, &bm_op_div, x, bm_cast(g, scale, BM_F32)));
    if (zero)
        x = bm_binary(g, &bm_op_add, x, bm_cast(g, zero, BM_F32));
    return bm_cast(g, clamp(g, x, (double)result.min, (double)result.max), to);
}

struct bm_node *bm_dequantize_linear(struct bm_graph *g, struct bm_node *x, struct bm_node *scale,
                                     struct bm_node *zero)
{
    struct bm_word word = {0};
    if (!x || !scale || !whole_word(g, x->type.dtype, zero, &word))
        return NULL;
    if (goes_through_words(x, scale, zero, &word))
        return BM_ADD(g, &bm_op_dequantize, NULL, BM_ADD(g, &bm_op_words, &word, x));
    x = bm_cast(g, x, BM_F32);
    if (zero)
        x = bm_binary(g, &bm_op_sub, x, bm_cast(g, zero, BM_F32));
    return bm_binary(g, &bm_op_mul, x, scale);
}

bool bm_align_parameter(struct bm_graph *g, struct bm_node **parameter, const struct bm_node *x,
                        int64_t axis)
{
    if (!*parameter)
        return true;
    const struct bm_type *type = &(*parameter)->type;
    int64_t shape[BM_MAX_RANK] = {0};
    int rank = 0;
    if (bm_type_count(type) != 1) {
        if (!bm_check_axis(g, &axis, x->type.rank))
            return false;
        if (type->rank != 1 || type->dim[0] != x->type.dim[axis])
            return BM_FAIL(g, "a scale or zero point is %s, but must have 1 or %" PRId64 " values",
                           bm_type_text(g->ctx, type), x->type.dim[axis]);
        for (; rank < x->type.rank; rank++)
            shape[rank] = rank == axis ? type->dim[0] : 1;
    }
    *parameter = bm_reshape(g, *parameter, (struct bm_ints){rank, shape});
    return *parameter != NULL;
}

/* Repeats each value of a blocked parameter over its block. */
static bool spread_blocks(struct bm_graph *g, struct bm_node **parameter, const struct bm_node *x,
                          struct linear a)
{
    if (!bm_check_axis(g, &a.axis, x->type.rank))
        return false;
    int64_t length = x->type.dim[a.axis];
    struct bm_type blocks = x->type;
    blocks.dim[a.axis] = length / a.block_size + (length % a.block_size != 0);
    if (!bm_same_shape(&(*parameter)->type, &blocks))
        return BM_FAIL(g, "a scale or zero point has shape %s, but blocks of %" PRId64 " need %s",
                       bm_shape_text(g->ctx, &(*parameter)->type), a.block_size,
                       bm_shape_text(g->ctx, &blocks));
    int64_t *block = BM_NEW(g->ctx, int64_t, (size_t)length);
    for (int64_t i = 0; i < length; i++)
        block[i] = i / a.block_size;
    *parameter = bm_gather(g, *parameter, bm_const(g, BM_TYPE(BM_I64, length), block), (int)a.axis);
    return *parameter != NULL;
}

static bool align_parameters(struct bm_graph *g, const struct bm_use *use)
{
    const struct linear *a = use->attrs;
    if (a->block_size < 0)
        return BM_FAIL(g, "block_size is %" PRId64 ", but must not be negative", a->block_size);
    for (int i = 1; i <= 2; i++) {
        bool blocked = a->block_size && use->in[i] && bm_type_count(&use->in[i]->type) != 1;
        if (!(blocked ? spread_blocks(g, &use->in[i], use->in[0], *a)
                      : bm_align_parameter(g, &use->in[i], use->in[0], a->axis)))
            return false;
    }
    return true;
}

static bool check_output_dtype(struct bm_graph *g, int64_t dtype, bool is_float)
{
    if (dtype && !bm_dtype_name(dtype))
        return BM_FAIL(g, "output_dtype asks for %s, which is not supported",
                       bm_foreign_dtype_name(g->ctx, dtype));
    return !dtype || bm_dtype_is_float((enum bm_dtype)dtype) == is_float ||
           BM_FAIL(g, "output_dtype cannot be %s", bm_dtype_name(dtype));
}

static bool quantize_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct linear *a = use->attrs;
    if (!check_output_dtype(g, a->output_dtype, false) || !align_parameters(g, use))
        return false;
    enum bm_dtype to = use->in[2] ? use->in[2]->type.dtype : BM_U8;
    use->out[0] = bm_quantize_linear(g, use->in[0], use->in[1], use->in[2],
                                     a->output_dtype ? (enum bm_dtype)a->output_dtype : to);
    return use->out[0] != NULL;
}

static bool dequantize_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct linear *a = use->attrs;
    if (!check_output_dtype(g, a->output_dtype, true) || !align_parameters(g, use))
        return false;
    use->out[0] = bm_dequantize_linear(g, use->in[0], use->in[1], use->in[2]);
    return use->out[0] != NULL;
}

static const struct bm_attr quantize_attrs[] = {
    {BM_ATTR(struct linear, saturate)},     {BM_ATTR(struct linear, precision)},
    {BM_ATTR(struct linear, axis)},         {BM_ATTR(struct linear, block_size)},
    {BM_ATTR(struct linear, output_dtype)}, {0},
};
static const struct linear defaults = {.axis = 1, .saturate = 1};

#define QUANTIZE                                                                                  \
    .onnx = "QuantizeLinear", .doc = "To 8 or 16 bits: by tensor, by axis or by block.",          \
    .inputs = 2, .max_inputs = 3, BM_ATTRS(struct linear, quantize_attrs), .defaults = &defaults, \
    .expand = quantize_expand
/* Its attributes are the last three of those. */
#define DEQUANTIZE                                                                               \
    .onnx = "DequantizeLinear", .doc = "From 8, 16 or 32 bits: by tensor, by axis or by block.", \
    .inputs = 2, .max_inputs = 3, BM_ATTRS(struct linear, &quantize_attrs[2]),                   \
    .defaults = &defaults, .expand = dequantize_expand

const struct bm_op bm_op_onnx_quantize_linear = {QUANTIZE};
const struct bm_op bm_op_onnx_dequantize_linear = {DEQUANTIZE};
const struct bm_op bm_op_onnx_ms_quantize_linear = {QUANTIZE, .domain = "com.microsoft"};
const struct bm_op bm_op_onnx_ms_dequantize_linear = {DEQUANTIZE, .domain = "com.microsoft"};

/* The least or greatest of x's elements and 0, as a scalar. */
static struct bm_node *extreme(struct bm_graph *g, const struct bm_op *reduce,
                               const struct bm_op *choose, struct bm_node *x)
{
    struct bm_node *all = bm_reshape(g, x, BM_INTS(bm_type_count(&x->type)));
    struct bm_node *one = bm_reshape(g, bm_reduce(g, reduce, all, BM_INTS(0)), (struct bm_ints){0});
    return bm_binary_scalar(g, choose, one, 0);
}

static bool dynamic_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *x = use->in[0];
    if (x->type.dtype != BM_F32)
        return BM_FAIL(g, "the input is %s, but must be f32", bm_type_text(g->ctx, &x->type));
    struct bm_node *min = extreme(g, &bm_op_reduce_min, &bm_op_min, x);
    struct bm_node *span =
        bm_binary(g, &bm_op_sub, extreme(g, &bm_op_reduce_max, &bm_op_max, x), min);
    /* An input of all zeros is given a scale of 1. */
    use->out[1] = bm_where(g, bm_binary_scalar(g, &bm_op_equal, span, 0), bm_scalar(g, BM_F32, 1),
                           bm_binary_scalar(g, &bm_op_div, span, UINT8_MAX));
    use->out[2] = bm_quantize_linear(g, bm_unary(g, &bm_op_neg, min), use->out[1], NULL, BM_U8);
    use->out[0] = use->out[2] ? bm_quantize_linear(g, x, use->out[1], use->out[2], BM_U8) : NULL;
    return use->out[0] != NULL;
}

const struct bm_op bm_op_onnx_dynamic_quantize_linear = {
    .onnx = "DynamicQuantizeLinear",
    .doc = "To u8, with a scale and zero point found in float at run time.",
    .inputs = 1,
    .max_outputs = 3,
    .expand = dynamic_expand,
};
