/* The QLinear operators of ONNX and of onnxruntime's quantiser. Each is defined as a float operator
 * between DequantizeLinear and QuantizeLinear, and expands to just that. */
#include "ops/integer/linear.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "ops/registry.h"

/* An operand is three inputs: integers, scale and zero point. The result's format is two. */
enum { OPERAND = 3, FORMAT = 2 };

struct bm_node *bm_apply_in_float(struct bm_graph *g, const struct bm_use *use, const char *type,
                                  int n_in, struct bm_node **in)
{
    const struct bm_wrapped *wrapped = use->attrs;
    const struct bm_op *op = bm_op_for_onnx(NULL, type);
    void *attrs = bm_op_default_attrs(g->ctx, op);
    for (int i = 0; i < n_in; i++)
        if (!in[i])
            return NULL;
    for (const struct bm_attr *from = use->op->attrs; from && from->name; from++) {
        const struct bm_attr *to = bm_attr_find(op->attrs, from->name);
        if (to && !bm_attr_set(g->ctx, &g->loc, to, attrs, bm_attr_get(from, wrapped)))
            return NULL;
    }
    bool has_opset = bm_attr_find(use->op->attrs, "opset");
    int opset =
        has_opset ? (int)CLAMP(wrapped->opset, BM_OLDEST_OPSET, BM_NEWEST_OPSET) : BM_NEWEST_OPSET;
    struct bm_node *y = NULL;
    return bm_apply(g, &(struct bm_use){op, opset, attrs, n_in, 1, in, &y}) ? y : NULL;
}

static bool need_input(struct bm_graph *g, const struct bm_use *use, int i)
{
    return use->in[i] || BM_FAIL(g, "input %d is omitted, but is required", i + 1);
}

/* The operand that starts at input `first`, in float. Lists of scales go along `axis`. */
static struct bm_node *operand(struct bm_graph *g, const struct bm_use *use, int first,
                               int64_t axis)
{
    struct bm_node **in = use->in + first;
    if (!need_input(g, use, first) || !need_input(g, use, first + 1))
        return NULL;
    for (int i = 1; i < OPERAND; i++) {
        bool is_list = in[i] && (in[i]->type.rank <= 1 || bm_type_count(&in[i]->type) == 1);
        if (is_list && !bm_align_parameter(g, &in[i], in[0], axis))
            return NULL;
    }
    return bm_dequantize_linear(g, in[0], in[1], in[2]);
}

/* Gives y the format at input `first`, in the element type of its zero point or else of input 0. */
static bool finish(struct bm_graph *g, const struct bm_use *use, struct bm_node *y, int first)
{
    struct bm_node **format = use->in + first;
    if (!y || !need_input(g, use, first))
        return false;
    for (int i = 0; i < FORMAT; i++) {
        if (format[i] && bm_type_count(&format[i]->type) != 1)
            return BM_FAIL(g, "the result's scale or zero point is %s, but must be one value",
                           bm_type_text(g->ctx, &format[i]->type));
        if (!bm_align_parameter(g, &format[i], y, 0))
            return false;
    }
    const struct bm_node *like = format[1] ? format[1] : use->in[0];
    use->out[0] = bm_quantize_linear(g, y, format[0], format[1], like->type.dtype);
    return use->out[0] != NULL;
}

/* The float operator that use->op->detail names, in the layout that the use asks for. */
static struct bm_node *apply(struct bm_graph *g, const struct bm_use *use, int n_in,
                             struct bm_node **in)
{
    const struct bm_wrapped *a = use->attrs;
    if (!use->op->attrs || !a->channels_last || !in[0])
        return bm_apply_in_float(g, use, use->op->detail, n_in, in);
    if (in[0]->type.rank < 3) {
        BM_FAIL(g, "the input is %s, but must be an image", bm_type_text(g->ctx, &in[0]->type));
        return NULL;
    }
    in[0] = bm_channels_first(g, in[0]);
    return bm_channels_last(g, bm_apply_in_float(g, use, use->op->detail, n_in, in));
}

static bool unary_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *x = operand(g, use, 0, 1);
    return finish(g, use, apply(g, use, 1, &x), OPERAND);
}

/* A matrix product may have scales for the rows of its first operand and the columns of its
 * second. */
static bool binary_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *in[] = {operand(g, use, 0, -2), operand(g, use, OPERAND, -1)};
    return finish(g, use, apply(g, use, 2, in), 2 * OPERAND);
}

/* A layer's bias is in units of the product of its operands' scales. */
static struct bm_node *layer_bias(struct bm_graph *g, const struct bm_use *use,
                                  struct bm_node *bias)
{
    struct bm_node *scale = bm_binary(g, &bm_op_mul, use->in[1], use->in[OPERAND + 1]);
    if (scale)
        scale = bm_reshape(g, scale, BM_INTS(bm_type_count(&scale->type)));
    return bm_binary(g, &bm_op_mul, bm_cast(g, bias, BM_F32), scale);
}

static bool layer_operands(struct bm_graph *g, const struct bm_use *use, int64_t filter_axis,
                           struct bm_node *bias, struct bm_node **in)
{
    if (bm_type_count(&use->in[1]->type) != 1)
        return BM_FAIL(g, "the input's scale is %s, but must be one value",
                       bm_type_text(g->ctx, &use->in[1]->type));
    in[0] = operand(g, use, 0, 1);
    in[1] = operand(g, use, OPERAND, filter_axis);
    in[2] = bias && in[0] && in[1] ? layer_bias(g, use, bias) : NULL;
    return in[0] && in[1];
}

static bool conv_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *bias = use->in[2 * OPERAND + FORMAT];
    struct bm_node *in[3] = {0};
    return layer_operands(g, use, 0, bias, in) &&
           finish(g, use, apply(g, use, bias ? 3 : 2, in), 2 * OPERAND);
}

static bool gemm_expand(struct bm_graph *g, const struct bm_use *use)
{
    enum { BIAS = 2 * OPERAND };
    const struct bm_wrapped *a = use->attrs;
    struct bm_node *in[3] = {0};
    if (!layer_operands(g, use, a->trans_b ? 0 : 1, use->in[BIAS], in))
        return false;
    in[2] = bm_binary_scalar(g, &bm_op_mul, in[2], a->alpha);
    use->out[0] = apply(g, use, use->in[BIAS] ? 3 : 2, in);
    return use->in[BIAS + 1] ? finish(g, use, use->out[0], BIAS + 1) : use->out[0] != NULL;
}

static bool where_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *in[] = {use->in[0], operand(g, use, 1, 1), operand(g, use, 1 + OPERAND, 1)};
    return finish(g, use, apply(g, use, 3, in), 1 + 2 * OPERAND);
}

static bool concat_expand(struct bm_graph *g, const struct bm_use *use)
{
    int count = (use->n_in - FORMAT) / OPERAND;
    if ((use->n_in - FORMAT) % OPERAND)
        return BM_FAIL(g, "it has %d inputs, but needs 2, and 3 for each part", use->n_in);
    struct bm_node **parts = BM_NEW(g->ctx, struct bm_node *, (size_t)count);
    for (int i = 0; i < count; i++)
        parts[i] = operand(g, use, FORMAT + i * OPERAND, 1);
    return finish(g, use, apply(g, use, count, parts), 0);
}

const struct bm_wrapped bm_wrapped_defaults = {
    .auto_pad = "NOTSET", .group = 1, .axis = -1, .opset = BM_NEWEST_OPSET, .alpha = 1};

/* clang-format off */
#define FIELD(name) {BM_ATTR(struct bm_wrapped, name)}
/* clang-format on */
#define WINDOW FIELD(auto_pad), FIELD(kernel_shape), FIELD(strides), FIELD(pads)

const struct bm_attr bm_wrapped_conv_attrs[] = {WINDOW, FIELD(dilations), FIELD(group), {0}};
static const struct bm_attr ms_conv_attrs[] = {
    WINDOW, FIELD(dilations), FIELD(group), FIELD(channels_last), {0}};
static const struct bm_attr pool_attrs[] = {
    WINDOW, FIELD(ceil_mode), FIELD(count_include_pad), FIELD(channels_last), {0}};
static const struct bm_attr global_pool_attrs[] = {FIELD(channels_last), {0}};
static const struct bm_attr leaky_relu_attrs[] = {FIELD(alpha), {0}};
static const struct bm_attr softmax_attrs[] = {FIELD(axis), FIELD(opset), {0}};
static const struct bm_attr concat_attrs[] = {{BM_ATTR(struct bm_wrapped, axis), .required = true},
                                              {0}};
static const struct bm_attr gemm_attrs[] = {FIELD(alpha),
                                            {BM_ATTR_AS("transA", struct bm_wrapped, trans_a)},
                                            {BM_ATTR_AS("transB", struct bm_wrapped, trans_b)},
                                            {0}};

#define QLINEAR(type, hook, fewest, most)                                         \
    .onnx = "QLinear" type, .doc = type " on quantised tensors.", .detail = type, \
    .expand = (hook), .inputs = (fewest), .max_inputs = (most)
#define WITH(table) BM_ATTRS(struct bm_wrapped, table), .defaults = &bm_wrapped_defaults
#define MICROSOFT .domain = "com.microsoft"

const struct bm_op bm_op_onnx_qlinear_conv = {QLINEAR("Conv", conv_expand, 8, 9),
                                              WITH(bm_wrapped_conv_attrs)};
const struct bm_op bm_op_onnx_qlinear_matmul = {QLINEAR("MatMul", binary_expand, 8, 8)};

const struct bm_op bm_op_onnx_ms_qlinear_conv = {QLINEAR("Conv", conv_expand, 8, 9),
                                                 WITH(ms_conv_attrs), MICROSOFT};
const struct bm_op bm_op_onnx_qlinear_add = {QLINEAR("Add", binary_expand, 2, 8), MICROSOFT};
const struct bm_op bm_op_onnx_qlinear_mul = {QLINEAR("Mul", binary_expand, 2, 8), MICROSOFT};
const struct bm_op bm_op_onnx_qlinear_where = {QLINEAR("Where", where_expand, 9, 9), MICROSOFT};
const struct bm_op bm_op_onnx_qlinear_sigmoid = {QLINEAR("Sigmoid", unary_expand, 2, 5), MICROSOFT};
const struct bm_op bm_op_onnx_qlinear_softmax = {QLINEAR("Softmax", unary_expand, 2, 5),
                                                 WITH(softmax_attrs), MICROSOFT};
const struct bm_op bm_op_onnx_qlinear_concat = {QLINEAR("Concat", concat_expand, 5, BM_VARIADIC),
                                                WITH(concat_attrs), MICROSOFT};
const struct bm_op bm_op_onnx_qlinear_average_pool = {QLINEAR("AveragePool", unary_expand, 2, 5),
                                                      WITH(pool_attrs), MICROSOFT};
const struct bm_op bm_op_onnx_qlinear_global_average_pool = {
    QLINEAR("GlobalAveragePool", unary_expand, 2, 5), WITH(global_pool_attrs), MICROSOFT};
const struct bm_op bm_op_onnx_qlinear_leaky_relu = {
    QLINEAR("LeakyRelu", unary_expand, 2, 5), BM_ATTRS(struct bm_wrapped, leaky_relu_attrs),
    .defaults = &(const struct bm_wrapped){.alpha = 0.01F}, MICROSOFT};

const struct bm_op bm_op_onnx_qgemm = {
    .onnx = "QGemm",
    MICROSOFT,
    .doc = "Gemm on quantised tensors.",
    .detail = "Gemm",
    .inputs = 6,
    .max_inputs = 9,
    WITH(gemm_attrs),
    .expand = gemm_expand,
};
