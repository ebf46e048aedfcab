/* The operators that can stay in lanes between two BM layers. Any other costs two transposes. */
#include "rewrite/bm_lanes.h"

#include "ops/layer/layer.h"
#include "ops/math/algebra.h"
#include "ops/train/channel.h"
#include "rewrite/bm_observe.h"

static struct bm_node *flipped(struct bm_graph *g, struct bm_node *x, int64_t rows, int64_t columns)
{
    return bm_transpose(g, bm_reshape(g, x, BM_INTS(rows, columns)), BM_INTS(1, 0));
}

/* x has n's elements, with the samples last. */
static struct bm_lanes standing_for(struct bm_graph *g, struct bm_node *x, const struct bm_node *n)
{
    int64_t pixels = bm_type_span(&n->type, 1, n->type.rank - 1);
    return (struct bm_lanes){
        .x = bm_reshape(g, x, BM_INTS(pixels, bm_channels_of(n), n->type.dim[0]))};
}

struct bm_lanes bm_to_lanes(struct bm_graph *g, struct bm_node *x, const struct bm_node *n)
{
    return standing_for(g, flipped(g, x, n->type.dim[0], bm_type_span(&n->type, 1, n->type.rank)),
                        n);
}

struct bm_node *bm_from_lanes(struct bm_graph *g, struct bm_lanes t, const struct bm_node *n)
{
    int64_t rows = bm_type_span(&n->type, 1, n->type.rank);
    return bm_reshape(g, flipped(g, bm_lanes_settle(g, t), rows, n->type.dim[0]), bm_shape(n));
}

struct bm_node *bm_lanes_settle(struct bm_graph *g, struct bm_lanes t)
{
    struct bm_node *x = t.gain ? bm_channel_affine(g, t.x, 1, t.offset, t.gain) : t.x;
    return t.rectified ? bm_unary(g, &bm_op_relu, x) : x;
}

static struct bm_lanes with_coefficients(struct bm_graph *g, struct bm_lanes t)
{
    if (t.x && !t.gain) {
        t.offset = bm_const_fill(g, BM_TYPE(BM_F32, 1, t.x->type.dim[1]), 0);
        t.gain = bm_const_fill(g, t.offset->type, 1);
    }
    return t;
}

struct bm_node *bm_lanes_coefficients(struct bm_graph *g, struct bm_lanes t, double factor)
{
    t = with_coefficients(g, t);
    return times(g, bm_concat(g, 0, 2, (struct bm_node *[]){t.offset, t.gain}), factor);
}

bool bm_is_join(const struct bm_node *n)
{
    return n->op == &bm_op_add && n->type.dtype == BM_F32 && !n->in[0]->data && !n->in[1]->data &&
           bm_same_shape(&n->in[0]->type, &n->in[1]->type);
}

struct follower {
    struct bm_network *net;
    const struct bm_weights *weights;
    struct bm_node *const *made;
    const struct bm_lanes *lanes;
};

static struct bm_lanes operand(const struct follower *f, const struct bm_node *n)
{
    return f->lanes[n->id].x ? f->lanes[n->id] : bm_to_lanes(f->net->graph, f->made[n->id], n);
}

/* Settled, and with all of n's axes. */
static struct bm_node *unfolded(const struct follower *f, const struct bm_node *n)
{
    int64_t shape[BM_MAX_RANK];
    for (int i = 0; i < n->type.rank; i++)
        shape[i] = n->type.dim[(i + 1) % n->type.rank];
    return bm_reshape(f->net->graph, bm_lanes_settle(f->net->graph, operand(f, n)),
                      (struct bm_ints){n->type.rank, shape});
}

/* Which operand of n is a constant with a value for each channel, or -1. */
static int channel_constant(const struct bm_node *n)
{
    for (int i = 0; (n->op == &bm_op_add || n->op == &bm_op_mul) && i < 2; i++)
        if (n->in[i]->data && bm_channels_of(n->in[i]) == bm_channels_of(n) &&
            bm_type_count(&n->in[i]->type) == bm_channels_of(n) &&
            bm_same_shape(&n->in[1 - i]->type, &n->type))
            return i;
    return -1;
}

static struct bm_lanes scale_or_shift(const struct follower *f, const struct bm_node *n, int which)
{
    struct bm_graph *g = f->net->graph;
    struct bm_parameter *learned = f->weights->of[n->id][which];
    struct bm_node *values =
        learned ? bm_network_parameter(f->net, learned) : f->made[n->in[which]->id];
    values = bm_reshape(g, values, BM_INTS(1, bm_channels_of(n)));
    struct bm_lanes t = operand(f, n->in[1 - which]);
    t = with_coefficients(g, t.rectified ? (struct bm_lanes){.x = bm_lanes_settle(g, t)} : t);
    t.offset = bm_binary(g, n->op, t.offset, values);
    t.gain = n->op == &bm_op_mul ? mul(g, t.gain, values) : t.gain;
    return t;
}

/* The samples pool as further channels of one image. A maximum commutes with relu. */
static struct bm_lanes pool(const struct follower *f, const struct bm_node *n)
{
    struct bm_graph *g = f->net->graph;
    struct bm_lanes t = operand(f, n->in[0]);
    bool rectify_after = t.rectified && n->op == &bm_op_pool_max;
    t.rectified &= !rectify_after;
    struct bm_type image = n->in[0]->type;
    image.dim[image.rank - 1] *= image.dim[0];
    image.dim[0] = 1;
    struct bm_node *x =
        bm_reshape(g, bm_lanes_settle(g, t), (struct bm_ints){image.rank, image.dim});
    t = standing_for(g, BM_ADD(g, n->op, n->attrs, x), n);
    t.rectified = rectify_after;
    return t;
}

/* A concat, or a gather, which is how up-sampling repeats pixels. */
static struct bm_lanes rearrange(const struct follower *f, const struct bm_node *n, int axis)
{
    struct bm_graph *g = f->net->graph;
    if (n->op == &bm_op_gather)
        return standing_for(g, bm_gather(g, unfolded(f, n->in[0]), f->made[n->in[1]->id], axis - 1),
                            n);
    struct bm_node **parts = BM_NEW(g->ctx, struct bm_node *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++)
        parts[i] = unfolded(f, n->in[i]);
    return standing_for(g, bm_concat(g, axis - 1, n->n_in, parts), n);
}

struct bm_lanes bm_lanes_follow(struct bm_network *net, const struct bm_weights *weights,
                                const struct bm_node *n, struct bm_node *const *made,
                                const struct bm_lanes *lanes)
{
    const struct follower f = {net, weights, made, lanes};
    struct bm_graph *g = net->graph;
    struct bm_lanes t = {0};
    for (int i = 0; i < n->n_in && !t.x; i++)
        t = lanes[n->in[i]->id];
    if (!t.x || n->type.rank < 2 || n->type.dim[0] != t.x->type.dim[2])
        return (struct bm_lanes){0};

    if (n->op == &bm_op_relu)
        return (struct bm_lanes){t.x, t.offset, t.gain, true};
    if (n->op == &bm_op_reshape)
        return standing_for(g, bm_lanes_settle(g, t), n);
    if (n->op == &bm_op_pool_max || n->op == &bm_op_pool_mean)
        return pool(&f, n);
    if (channel_constant(n) >= 0)
        return scale_or_shift(&f, n, channel_constant(n));
    if (bm_is_join(n)) {
        struct bm_node *first = bm_lanes_settle(g, operand(&f, n->in[0]));
        return (struct bm_lanes){.x = add(g, first, bm_lanes_settle(g, operand(&f, n->in[1])))};
    }
    bool rearranges = n->op == &bm_op_concat || (n->op == &bm_op_gather && n->in[1]->data);
    if (rearranges && ((const struct bm_along *)n->attrs)->axis > 0)
        return rearrange(&f, n, (int)((const struct bm_along *)n->attrs)->axis);
    return (struct bm_lanes){0};
}
