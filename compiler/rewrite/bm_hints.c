/* A hint is taken where a shortcut rejoins; in a network with none, after every BM layer. It comes
 * after any relu, since errors that a relu hides do no harm. */
#include "rewrite/bm_hints.h"

#include "ops/math/algebra.h"
#include "ops/train/channel.h"

static const double LEAST_VARIANCE = 1e-12;

static struct bm_node **copy_original(struct bm_graph *g, const struct bm_graph *source,
                                      struct bm_node *const *made)
{
    struct bm_node **copy = BM_NEW(g->ctx, struct bm_node *, (size_t)source->n_ids);
    BM_FOR_NODES (n, source) {
        struct bm_node **in = BM_NEW(g->ctx, struct bm_node *, (size_t)n->n_in);
        for (int i = 0; i < n->n_in; i++)
            in[i] = copy[n->in[i]->id];
        copy[n->id] = n->op == &bm_op_input ? made[n->id] : bm_add_like(g, n, in);
    }
    return copy;
}

/* By node id. */
static bool *find_hints(struct bm_ctx *ctx, const struct bm_student *student,
                        const struct bm_lanes *lanes)
{
    const struct bm_graph *source = student->weights.source;
    bool *hinted = BM_NEW(ctx, bool, (size_t)source->n_ids), has_joins = false;
    BM_FOR_NODES (n, source)
        has_joins |= hinted[n->id] = bm_is_join(n) && lanes[n->id].x;
    BM_FOR_NODES (n, source) {
        hinted[n->id] |= !has_joins && student->layer_at[n->id];
        if (bm_is_join(n))
            for (int i = 0; i < 2; i++)
                if (student->layer_at[n->in[i]->id])
                    hinted[n->in[i]->id] = false;
        if (n->op == &bm_op_relu && hinted[n->in[0]->id] && n->in[0]->uses == 1) {
            hinted[n->in[0]->id] = false;
            hinted[n->id] = true;
        }
    }
    return hinted;
}

static struct bm_node *total(struct bm_graph *g, struct bm_node *row)
{
    return bm_reshape(g, bm_reduce(g, &bm_op_reduce_sum, row, BM_INTS(1)), (struct bm_ints){0});
}

/* Both are [pixels, channels, samples]. */
static struct bm_node *relative_error(struct bm_graph *g, struct bm_node *x, struct bm_node *hint)
{
    const struct bm_along channels = {1};
    struct bm_node *error = BM_ADD(g, &bm_op_channel_moments, &channels, sub(g, x, hint));
    error = add(g, square(g, bm_slice_axis(g, error, 0, 0, 1)), bm_slice_axis(g, error, 0, 1, 1));
    struct bm_node *moments = BM_ADD(g, &bm_op_channel_moments, &channels, hint);
    struct bm_node *variance = total(g, bm_slice_axis(g, moments, 0, 1, 1));
    return divide(g, total(g, error), plus(g, variance, LEAST_VARIANCE));
}

bool bm_add_hints(struct bm_network *net, const struct bm_student *student,
                  const struct bm_built *built, struct bm_node *weight)
{
    const struct bm_graph *source = student->weights.source;
    struct bm_graph *g = net->graph;
    struct bm_node **original = copy_original(g, source, built->made);
    const bool *hinted = find_hints(g->ctx, student, built->lanes);
    struct bm_node *sum = bm_scalar(g, BM_F32, 0);
    int count = 0;
    BM_FOR_NODES (n, source) {
        if (!hinted[n->id])
            continue;
        g->loc = n->loc;
        sum = add(g, sum,
                  relative_error(g, bm_lanes_settle(g, built->lanes[n->id]),
                                 bm_to_lanes(g, original[n->id], n).x));
        count++;
    }
    net->taught = original[bm_logits(source)->id];
    net->penalty = mul(g, times(g, sum, 1.0 / MAX(count, 1)), weight);
    return net->taught && net->penalty;
}
