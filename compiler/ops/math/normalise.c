/* The primitives that training looks for: softmax, batch_norm and dropout. */
#include "ops/math/algebra.h"
#include "runtime/kernels/batch_norm.h"
#include "runtime/kernels/softmax.h"

static const struct bm_attr softmax_attrs[] = {
    {BM_ATTR(struct bm_softmax, axis), .required = true},
    {BM_ATTR(struct bm_softmax, log)},
    {0},
};

static bool softmax_infer(struct bm_graph *g, struct bm_node *n)
{
    return bm_infer_along(g, n, BM_FLOATS, ((const struct bm_softmax *)n->attrs)->axis);
}

static void softmax_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_softmax *softmax = n->attrs;
    struct bm_softmax_params p = {AROUND_AXIS(&n->type, softmax->axis), softmax->log};
    /* In place, a short row's load would wait for the store of the row before. */
    if (plan->isa->id == BM_ISA_PORTABLE || p.outer == 1 ||
        (int64_t)p.count * p.inner * (int64_t)sizeof(float) >= plan->isa->vector_bytes)
        bm_allow_in_place(plan, n, n->in[0]);
    BM_CALL(plan, softmax, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]));
}

static struct bm_node *softmax_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                    G_GNUC_UNUSED int input)
{
    const struct bm_softmax *softmax = n->attrs;
    struct bm_node *weighted = softmax->log ? dy : mul(g, dy, n);
    struct bm_node *total = bm_reduce(g, &bm_op_reduce_sum, weighted, BM_INTS(softmax->axis));
    return sub(g, weighted, mul(g, softmax->log ? bm_unary(g, &bm_op_exp, n) : n, total));
}

const struct bm_op bm_op_softmax = {
    .name = "softmax",
    .inputs = 1,
    .traits = BM_ALONG_AXIS,
    BM_ATTRS(struct bm_softmax, softmax_attrs),
    .infer = softmax_infer,
    .lower = softmax_lower,
    .grad = softmax_grad,
    .doc = "exp(x) over its sum along an axis, or the logarithm of that.",
    EXAMPLES("input x: f32[2,17]; output softmax(x, axis=1)",
             "input x: f32[2,3,9]; output softmax(x, axis=1, log=1)"),
};

enum { SCALE = 1, BIAS, MEAN, VARIANCE };

static const struct bm_attr batch_norm_attrs[] = {
    {BM_ATTR(struct bm_batch_norm, axis), .required = true},
    {BM_ATTR(struct bm_batch_norm, epsilon)},
    {0},
};

static bool batch_norm_infer(struct bm_graph *g, struct bm_node *n)
{
    static const char *const names[] = {NULL, "the scale", "the bias", "the mean", "the variance"};
    int64_t axis = ((const struct bm_batch_norm *)n->attrs)->axis;
    if (!bm_infer_along(g, n, BM_FLOATS, axis))
        return false;
    for (int k = SCALE; k <= VARIANCE; k++)
        if (!bm_need_kind(g, n->in[k], BM_FLOATS) ||
            !bm_need_shape(g, n->in[k], BM_INTS(n->type.dim[axis]), names[k]))
            return false;
    return true;
}

static void batch_norm_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_batch_norm *norm = n->attrs;
    struct bm_batch_norm_params p = {AROUND_AXIS(&n->type, norm->axis), norm->epsilon};
    bm_allow_in_place(plan, n, n->in[0]);
    BM_CALL(plan, batch_norm, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            bm_ref_of(plan, n->in[SCALE]), bm_ref_of(plan, n->in[BIAS]),
            bm_ref_of(plan, n->in[MEAN]), bm_ref_of(plan, n->in[VARIANCE]),
            bm_ref_scratch(plan, bm_type_bytes(&n->in[SCALE]->type)));
}

static struct bm_node *batch_norm_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                       int input)
{
    const struct bm_batch_norm *norm = n->attrs;
    int axis = (int)norm->axis;
    int rank = n->type.rank;
    struct bm_node *variance = plus(g, n->in[VARIANCE], norm->epsilon);
    struct bm_node *deviation = bm_unary(g, &bm_op_sqrt, variance);
    struct bm_node *gain = divide(g, n->in[SCALE], deviation);
    if (input == 0)
        return mul(g, dy, bm_place_at(g, gain, axis, rank));

    if (input == SCALE || input == VARIANCE)
        dy = mul(g, dy, sub(g, n->in[0], bm_place_at(g, n->in[MEAN], axis, rank)));
    struct bm_ints others = bm_other_axes(g, rank, axis);
    struct bm_node *sum = bm_drop_axes(g, bm_reduce(g, &bm_op_reduce_sum, dy, others), others);
    switch (input) {
    case SCALE:
        return divide(g, sum, deviation);
    case BIAS:
        return sum;
    case MEAN:
        return times(g, mul(g, sum, gain), -1);
    default:
        return times(g, divide(g, mul(g, sum, gain), variance), -0.5);
    }
}

const struct bm_op bm_op_batch_norm = {
    .name = "batch_norm",
    .inputs = 5,
    BM_ATTRS(struct bm_batch_norm, batch_norm_attrs),
    .defaults = &(const struct bm_batch_norm){.epsilon = 1e-5F},
    .infer = batch_norm_infer,
    .lower = batch_norm_lower,
    .grad = batch_norm_grad,
    .doc = "(x - mean) / sqrt(variance + epsilon) * scale + bias, for each channel along an axis.",
    EXAMPLES("input x: f32[2,17]; input s: f32[17]; input b: f32[17]; input m: f32[17]; "
             "input v: f32[17]; output batch_norm(x, s, b, m, exp(v), axis=1)",
             "input x: f32[2,3,9]; input s: f32[3]; b = random(f32[3]); "
             "output batch_norm(x, s, b, b, exp(b), axis=1)"),
};

static const struct bm_attr dropout_attrs[] = {{BM_ATTR(struct bm_dropout, ratio)}, {0}};

static bool dropout_infer(struct bm_graph *g, struct bm_node *n)
{
    float ratio = ((const struct bm_dropout *)n->attrs)->ratio;
    if (!(ratio >= 0 && ratio < 1))
        return BM_FAIL(g, "the ratio is %g, but must be from 0 to below 1", ratio);
    return bm_infer_same(g, n);
}

static void dropout_lower(struct bm_plan *plan, const struct bm_node *n)
{
    bm_ref_alias(plan, n, bm_ref_of(plan, n->in[0]));
}

static struct bm_node *dropout_grad(G_GNUC_UNUSED struct bm_graph *g,
                                    G_GNUC_UNUSED struct bm_node *n, struct bm_node *dy,
                                    G_GNUC_UNUSED int input)
{
    return dy;
}

const struct bm_op bm_op_dropout = {
    .name = "dropout",
    .inputs = 1,
    .traits = BM_ELEMENTWISE,
    BM_ATTRS(struct bm_dropout, dropout_attrs),
    .defaults = &(const struct bm_dropout){0.5F},
    .infer = dropout_infer,
    .lower = dropout_lower,
    .grad = dropout_grad,
    .doc = "The identity, except that training zeroes a share of the elements.",
    EXAMPLES("input x: f32[2,3]; output dropout(x, ratio=0.25)"),
};
