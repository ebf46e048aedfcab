/* ONNX's normalisations that take their statistics from the input. */
#include "ops/layer/layer.h"
#include "ops/math/algebra.h"

/* Each operator's table names the fields that it has. */
struct norm {
    int64_t axis, groups, stash_type;
    float epsilon;
};

#define EPSILON                       \
    {                                 \
        BM_ATTR(struct norm, epsilon) \
    }
#define STASH_TYPE                       \
    {                                    \
        BM_ATTR(struct norm, stash_type) \
    }
static const struct norm norm_defaults = {.axis = -1, .epsilon = 1e-5F};

/* 1 / sqrt(mean of squares + epsilon). */
static struct bm_node *inverse_rms(struct bm_graph *g, struct bm_node *x, struct bm_ints axes,
                                   float epsilon)
{
    struct bm_node *power = plus(g, bm_reduce(g, &bm_op_reduce_mean, square(g, x), axes), epsilon);
    return divide(g, bm_number_like(g, x, 1), bm_unary(g, &bm_op_sqrt, power));
}

static struct bm_node *centred(struct bm_graph *g, struct bm_node *x, struct bm_ints axes)
{
    return sub(g, x, bm_reduce(g, &bm_op_reduce_mean, x, axes));
}

static struct bm_node *standardised(struct bm_graph *g, struct bm_node *x, struct bm_ints axes,
                                    float epsilon)
{
    x = centred(g, x, axes);
    return mul(g, x, inverse_rms(g, x, axes, epsilon));
}

/* y * scale + bias, where both have one element for each step along axis 1. */
static struct bm_node *per_channel(struct bm_graph *g, const struct bm_use *use, struct bm_node *y)
{
    if (!y || !bm_need_shape(g, use->in[1], BM_INTS(y->type.dim[1]), "the scale") ||
        !bm_need_shape(g, use->in[2], BM_INTS(y->type.dim[1]), "the bias"))
        return NULL;
    int rank = y->type.rank;
    return add(g, mul(g, y, bm_place_at(g, use->in[1], 1, rank)),
               bm_place_at(g, use->in[2], 1, rank));
}

static const struct bm_attr instance_attrs[] = {EPSILON, {0}};

static bool instance_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *x = use->in[0];
    float epsilon = ((const struct norm *)use->attrs)->epsilon;
    return bm_need_rank(g, x, 2) &&
           yield(use, per_channel(g, use,
                                  standardised(g, x, bm_axis_range(g, 2, x->type.rank), epsilon)));
}

const struct bm_op bm_op_onnx_instance_normalization = {
    .onnx = "InstanceNormalization",
    .doc = "Standardises each channel of each sample.",
    .inputs = 3,
    BM_ATTRS(struct norm, instance_attrs),
    .defaults = &norm_defaults,
    .expand = instance_expand,
};

static const struct bm_attr group_attrs[] = {
    EPSILON, {BM_ATTR_AS("num_groups", struct norm, groups), .required = true}, STASH_TYPE, {0}};

/* The scale and bias are for each group before opset 21, and for each channel from then on. Some
 * exporters wrote the later form early, which its size shows. */
static bool group_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct norm *norm = use->attrs;
    struct bm_node *x = use->in[0];
    if (!bm_need_rank(g, x, 2))
        return false;
    if (norm->groups < 1 || x->type.dim[1] % norm->groups)
        return BM_FAIL(g, "%" PRId64 " groups do not divide %" PRId64 " channels", norm->groups,
                       x->type.dim[1]);
    struct bm_ints grouped = BM_INTS(x->type.dim[0], norm->groups,
                                     bm_type_span(&x->type, 1, x->type.rank) / norm->groups);
    struct bm_node *y = standardised(g, bm_reshape(g, x, grouped), BM_INTS(2), norm->epsilon);
    if (use->opset >= 21 || bm_type_count(&use->in[1]->type) != norm->groups)
        y = bm_reshape(g, y, bm_shape(x));
    return yield(use, bm_reshape(g, per_channel(g, use, y), bm_shape(x)));
}

const struct bm_op bm_op_onnx_group_normalization = {
    .onnx = "GroupNormalization",
    .doc = "Standardises each group of channels of each sample.",
    .inputs = 3,
    BM_ATTRS(struct norm, group_attrs),
    .defaults = &norm_defaults,
    .expand = group_expand,
};

static const struct bm_attr layer_attrs[] = {
    {BM_ATTR(struct norm, axis)}, EPSILON, STASH_TYPE, {0}};

/* RMSNormalization is the one without further outputs, and does not centre. */
static bool layer_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct norm norm = *(const struct norm *)use->attrs;
    struct bm_node *x = use->in[0];
    bool centres = use->op->max_outputs > 1;
    struct bm_node *bias = centres ? use->in[2] : NULL;
    if (!bm_check_axis(g, &norm.axis, x->type.rank) ||
        !bm_need_broadcast_to(g, use->in[1], x, "the scale") ||
        (bias && !bm_need_broadcast_to(g, bias, x, "the bias")))
        return false;
    struct bm_ints axes = bm_axis_range(g, (int)norm.axis, x->type.rank);
    if (centres) {
        use->out[1] = bm_reduce(g, &bm_op_reduce_mean, x, axes);
        x = sub(g, x, use->out[1]);
    }
    struct bm_node *gain = inverse_rms(g, x, axes, norm.epsilon);
    if (centres)
        use->out[2] = gain;
    struct bm_node *y = mul(g, mul(g, x, gain), use->in[1]);
    return yield(use, bias ? add(g, y, bias) : y);
}

const struct bm_op bm_op_onnx_layer_normalization = {
    .onnx = "LayerNormalization",
    .doc = "Standardises over the last axes.",
    .inputs = 2,
    .max_inputs = 3,
    .max_outputs = 3,
    BM_ATTRS(struct norm, layer_attrs),
    .defaults = &norm_defaults,
    .expand = layer_expand,
};

const struct bm_op bm_op_onnx_rms_normalization = {
    .onnx = "RMSNormalization",
    .doc = "Divides by the root mean square over the last axes.",
    .inputs = 2,
    BM_ATTRS(struct norm, layer_attrs),
    .defaults = &norm_defaults,
    .expand = layer_expand,
};

static const struct bm_attr mean_variance_attrs[] = {{BM_ATTR(struct bm_reduce, axes)}, {0}};

static bool mean_variance_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_ints axes = ((const struct bm_reduce *)use->attrs)->axes;
    axes = axes.v ? axes : BM_INTS(0, 2, 3);
    if (!bm_check_axes(g, &axes, use->in[0]->type.rank))
        return false;
    struct bm_node *x = centred(g, use->in[0], axes);
    struct bm_node *variance = bm_reduce(g, &bm_op_reduce_mean, square(g, x), axes);
    return yield(use, divide(g, x, plus(g, bm_unary(g, &bm_op_sqrt, variance), 1e-9)));
}

const struct bm_op bm_op_onnx_mean_variance_normalization = {
    .onnx = "MeanVarianceNormalization",
    .doc = "Standardises over the given axes.",
    .inputs = 1,
    BM_ATTRS(struct bm_reduce, mean_variance_attrs),
    .expand = mean_variance_expand,
};

struct lp {
    int64_t axis, p;
};

static const struct bm_attr lp_attrs[] = {{BM_ATTR(struct lp, axis)}, {BM_ATTR(struct lp, p)}, {0}};

static bool lp_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct lp lp = *(const struct lp *)use->attrs;
    struct bm_node *x = use->in[0];
    if (lp.p != 1 && lp.p != 2)
        return BM_FAIL(g, "p is %" PRId64 ", but must be 1 or 2", lp.p);
    return bm_check_axis(g, &lp.axis, x->type.rank) &&
           yield(use, bm_unit_length(g, x, (int)lp.axis, (double)lp.p));
}

const struct bm_op bm_op_onnx_lp_normalization = {
    .onnx = "LpNormalization",
    .doc = "Divides by the 1-norm or 2-norm along an axis.",
    .inputs = 1,
    BM_ATTRS(struct lp, lp_attrs),
    .defaults = &(const struct lp){-1, 2},
    .expand = lp_expand,
};

struct lrn {
    float alpha, beta, bias;
    int64_t size;
};

static const struct bm_attr lrn_attrs[] = {
    {BM_ATTR(struct lrn, alpha)},
    {BM_ATTR(struct lrn, beta)},
    {BM_ATTR(struct lrn, bias)},
    {BM_ATTR(struct lrn, size), .required = true},
    {0},
};

/* The mean over neighbouring channels is a pool whose one spatial axis is the channels. */
static bool lrn_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct lrn *lrn = use->attrs;
    struct bm_node *x = use->in[0];
    if (!bm_need_rank(g, x, 2))
        return false;
    if (lrn->size < 1)
        return BM_FAIL(g, "size is %" PRId64 ", but must be at least 1", lrn->size);
    struct bm_window window = {BM_INTS(lrn->size), BM_INTS(1), BM_INTS(1),
                               BM_INTS((lrn->size - 1) / 2), BM_INTS(lrn->size / 2)};
    struct bm_ints rows =
        BM_INTS(x->type.dim[0], x->type.dim[1], bm_type_span(&x->type, 2, x->type.rank));
    struct bm_node *mean = BM_ADD(g, &bm_op_pool_mean, &window, bm_reshape(g, square(g, x), rows));
    struct bm_node *base =
        plus(g, times(g, bm_reshape(g, mean, bm_shape(x)), lrn->alpha), lrn->bias);
    return yield(use, divide(g, x, bm_binary_scalar(g, &bm_op_pow, base, lrn->beta)));
}

const struct bm_op bm_op_onnx_lrn = {
    .onnx = "LRN",
    .doc = "Local response normalisation, across channels.",
    .inputs = 1,
    BM_ATTRS(struct lrn, lrn_attrs),
    .defaults = &(const struct lrn){.alpha = 1e-4F, .beta = 0.75F, .bias = 1},
    .expand = lrn_expand,
};
