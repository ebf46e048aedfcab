/* ONNX's two losses, on scores of shape [N, C, ...] and labels of shape [N, ...]. */
#include "ops/math/algebra.h"

struct loss {
    int64_t ignore_index;
    enum { MEAN, SUM, NONE } reduction;
};

static const char *const reductions[] = {"mean", "sum", "none", NULL};
static const struct bm_attr loss_attrs[] = {
    {BM_ATTR(struct loss, ignore_index)}, {BM_CHOICE(struct loss, reduction, reductions)}, {0}};
static const struct loss loss_defaults = {BM_UNSET, MEAN};

static struct bm_node *total(struct bm_graph *g, struct bm_node *x, int rank)
{
    struct bm_ints axes = bm_axis_range(g, 0, rank);
    return bm_drop_axes(g, bm_reduce(g, &bm_op_reduce_sum, x, axes), axes);
}

static bool likelihood(struct bm_graph *g, const struct bm_use *use, struct bm_node *scores)
{
    const struct loss *loss = use->attrs;
    struct bm_node *labels = use->in[1];
    int rank = use->in[0]->type.rank;
    struct bm_type column = use->in[0]->type;
    column.dim[1] = 1;
    if (use->in[2] && !bm_need_shape(g, use->in[2], BM_INTS(use->in[0]->type.dim[1]), "the weight"))
        return false;
    struct bm_node *index =
        bm_cast(g, bm_reshape(g, labels, (struct bm_ints){rank, column.dim}), BM_I64);
    struct bm_node *ignored =
        bm_binary(g, &bm_op_equal, index, bm_const_ints(g, BM_INTS(loss->ignore_index)));
    index = bm_where(g, ignored, bm_scalar(g, BM_I64, 0), index);

    struct bm_node *zero = bm_scalar(g, BM_F32, 0);
    struct bm_node *weight =
        use->in[2] ? bm_gather(g, use->in[2], index, 0) : bm_scalar(g, BM_F32, 1);
    struct bm_node *each = bm_unary(g, &bm_op_neg, mul(g, bm_pick(g, scores, index, 1), weight));
    each = bm_where(g, ignored, zero, each);
    if (loss->reduction == NONE)
        return yield(use, bm_reshape(g, each, bm_shape(labels)));
    struct bm_node *sum = total(g, each, rank);
    return yield(use, loss->reduction == SUM
                          ? sum
                          : divide(g, sum, total(g, bm_where(g, ignored, zero, weight), rank)));
}

static bool likelihood_expand(struct bm_graph *g, const struct bm_use *use)
{
    return bm_need_rank(g, use->in[0], 2) && likelihood(g, use, use->in[0]);
}

const struct bm_op bm_op_onnx_negative_log_likelihood_loss = {
    .onnx = "NegativeLogLikelihoodLoss",
    .doc = "Minus the score of each label.",
    .inputs = 2,
    .max_inputs = 3,
    BM_ATTRS(struct loss, loss_attrs),
    .defaults = &loss_defaults,
    .expand = likelihood_expand,
};

static bool cross_entropy_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_softmax softmax = {.axis = 1, .log = true};
    use->out[1] = BM_ADD(g, &bm_op_softmax, &softmax, use->in[0]);
    return use->out[1] && likelihood(g, use, use->out[1]);
}

const struct bm_op bm_op_onnx_softmax_cross_entropy_loss = {
    .onnx = "SoftmaxCrossEntropyLoss",
    .doc = "Minus the LogSoftmax of each label.",
    .inputs = 2,
    .max_inputs = 3,
    .max_outputs = 2,
    BM_ATTRS(struct loss, loss_attrs),
    .defaults = &loss_defaults,
    .expand = cross_entropy_expand,
};
