/* The gradients of a convolution, and its transpose, which is the gradient at its input. */
#include "ops/layer/conv.h"
#include "ops/math/math.h"
#include "ops/move/move.h"

static struct bm_node *zeros(struct bm_graph *g, int64_t count)
{
    return bm_const_fill(g, BM_TYPE(BM_F32, count), 0);
}

/* The weight with each axis of its window reversed, and each group's channels and filters swapped.
 */
static struct bm_node *flipped(struct bm_graph *g, struct bm_node *weight, int64_t groups)
{
    struct bm_type type = weight->type;
    int64_t taps = bm_type_span(&type, 0, type.rank - 2);
    int64_t channels = type.dim[type.rank - 2];
    int64_t filters = type.dim[type.rank - 1] / groups;
    struct bm_slice reverse = {BM_INTS(taps - 1, 0, 0, 0), BM_INTS(-1, 1, 1, 1),
                               BM_INTS(taps, channels, groups, filters)};
    weight = BM_ADD(g, &bm_op_slice, &reverse, bm_reshape(g, weight, reverse.shape));
    type.dim[type.rank - 2] = filters;
    type.dim[type.rank - 1] = groups * channels;
    return bm_reshape(g, bm_transpose(g, weight, BM_INTS(0, 3, 2, 1)),
                      (struct bm_ints){type.rank, type.dim});
}

/* y with stride - 1 zeros between neighbours. */
static struct bm_node *spread(struct bm_graph *g, struct bm_node *y, struct bm_ints stride)
{
    int64_t between[BM_MAX_RANK] = {0};
    for (int i = 0; i < stride.n; i++)
        between[i + 1] = stride.v[i] - 1;
    struct bm_ints none = bm_ints_filled(g->ctx, y->type.rank, 0);
    struct bm_pad pad = {none, none, {y->type.rank, between}};
    return bm_pad(g, y, bm_scalar(g, BM_F32, 0), pad);
}

/* The transpose as an ordinary convolution, which gathers each result, zeros and all. */
static struct bm_node *gathered(struct bm_graph *g, const struct bm_conv *conv, struct bm_node *y,
                                struct bm_node *weight, const int64_t *size)
{
    int rank = conv->window.kernel.n;
    y = spread(g, y, conv->window.stride);
    weight = flipped(g, weight, conv->groups);
    if (!y || !weight)
        return NULL;
    int64_t before[BM_MAX_SPATIAL];
    int64_t after[BM_MAX_SPATIAL];
    int64_t start[BM_MAX_SPATIAL];
    for (int i = 0; i < rank; i++) {
        int64_t wanted = bm_window_span(&conv->window, i) - 1 - conv->window.pad_before.v[i];
        before[i] = MAX(wanted, 0);
        after[i] = MAX(size[i] + conv->window.pad_before.v[i] - y->type.dim[i + 1], 0);
        start[i] = before[i] - wanted;
    }
    struct bm_conv mirror = {{.kernel = conv->window.kernel,
                              .dilation = conv->window.dilation,
                              .pad_before = {rank, before},
                              .pad_after = {rank, after}},
                             conv->groups};
    struct bm_node *bias = zeros(g, weight->type.dim[rank + 1]);
    return bm_crop(g, BM_ADD(g, &bm_op_fconv, &mirror, y, weight, bias), start, size);
}

/* Gathering wastes work on padding and strides, and scattering on additions to memory. Only
 * gathering has a depthwise kernel, and only scattering fills vectors from few channels. A strided
 * layer with constant weights stays transposed, so that rewrites can split it into phases. */
static bool better_gathered(const struct bm_conv *conv, const struct bm_node *y,
                            const struct bm_node *weight, const int64_t *size)
{
    int rank = conv->window.kernel.n;
    int64_t channels = weight->type.dim[rank];
    if (bm_type_count(&y->type) == 0 || channels == 0)
        return false;
    if (conv->groups > 1 && channels == 1 && weight->type.dim[rank + 1] == conv->groups)
        return !weight->data || bm_ints_all(conv->window.stride, 1);
    double growth = 1;
    for (int i = 0; i < rank; i++)
        growth *= (double)size[i] / (double)y->type.dim[i + 1];
    return channels % 16 == 0 && growth < 1.15 && bm_ints_all(conv->window.stride, 1);
}

struct bm_node *bm_conv_transposed(struct bm_graph *g, const struct bm_conv *conv,
                                   struct bm_node *y, struct bm_node *weight, const int64_t *size)
{
    if (!y || !weight)
        return NULL;
    if (better_gathered(conv, y, weight, size))
        return gathered(g, conv, y, weight, size);
    struct bm_conv unpadded = *conv;
    unpadded.window.pad_before = unpadded.window.pad_after = (struct bm_ints){0};
    return bm_crop(g, BM_ADD(g, &bm_op_fconv_transposed, &unpadded, y, weight),
                   conv->window.pad_before.v, size);
}

/* dy times the transpose of each group's matrix. Whichever is smaller gets transposed: if that is
 * dy, the two change places, and the weight's rows pass through a layer that dy is the weight of.
 */
static struct bm_node *fc_input_grad(struct bm_graph *g, const struct bm_conv *conv,
                                     struct bm_node *dy, struct bm_node *weight)
{
    int64_t samples = dy->type.dim[0], channels = weight->type.dim[0], groups = conv->groups;
    if (weight->data || samples >= channels)
        return BM_ADD(g, &bm_op_fconv, conv, dy, flipped(g, weight, groups),
                      zeros(g, groups * channels));
    struct bm_node *dx =
        BM_ADD(g, &bm_op_fconv, conv, weight, flipped(g, dy, groups), zeros(g, groups * samples));
    return dx ? flipped(g, dx, groups) : NULL;
}

struct bm_node *bm_fconv_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy, int input)
{
    const struct bm_conv *conv = n->attrs;
    int rank = n->type.rank;
    if (input == 0 && rank == 2)
        return fc_input_grad(g, conv, dy, n->in[1]);
    if (input == 0)
        return bm_conv_transposed(g, conv, dy, n->in[1], n->in[0]->type.dim + 1);
    if (input == 1)
        return BM_ADD(g, &bm_op_fconv_weight_grad, conv, n->in[0], dy);
    struct bm_ints pixels = {rank - 1, (const int64_t[]){0, 1, 2, 3}};
    return bm_reshape(g, bm_reduce(g, &bm_op_reduce_sum, dy, pixels), bm_shape(n->in[2]));
}

struct bm_node *bm_fconv_transposed_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                         int input)
{
    if (input == 1)
        return BM_ADD(g, &bm_op_fconv_weight_grad, n->attrs, dy, n->in[0]);
    struct bm_node *bias = zeros(g, n->in[0]->type.dim[n->type.rank - 1]);
    return BM_ADD(g, &bm_op_fconv, n->attrs, dy, n->in[1], bias);
}
