/* fconv(steps, binarise(w), b) * gain + offset -> pool_max -> binarise   becomes
 * qconv(words, signs of w) -> pool_max -> dequantize,
 *
 * where the layer's result is the step itself.
 * Exact, since a step keeps order. Where no step follows, the layer gives 16-bit words. */
#include "ops/integer/binary.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "ops/train/binarise.h"
#include "rewrite/mlutnet_shape.h"
#include "train/network.h"

struct hardener {
    struct bm_graph *g; /* being built */
    /* By the source's node id. */
    const struct bm_node **user; /* the only one, or NULL */
    bool *absorbed;              /* a layer before it does its work */
    struct bm_node **made;
    struct bm_node **words; /* where `made` only dequantizes these, or would */
};

static bool is_weight(const struct bm_node *n)
{
    return n->op == &bm_op_binarise && n->in[0]->data;
}

static bool is_step(const struct bm_node *n)
{
    return n->op == &bm_op_binarise && ((const struct bm_binarise *)n->attrs)->low == 0;
}

/* Whether n multiplies or adds a constant that has one value, or one for each channel. */
static bool is_by_channel(const struct bm_node *n)
{
    if ((n->op != &bm_op_mul && n->op != &bm_op_add) || !n->in[1]->data)
        return false;
    return bm_type_count(&n->in[1]->type) == bm_channels_of(n->in[1]) &&
           bm_same_shape(&n->type, &n->in[0]->type);
}

/* Takes what was batch norm into `gain` and `offset`, and returns its last node. */
static const struct bm_node *absorb_norm(const struct hardener *h, const struct bm_node *n,
                                         double *gain, double *offset)
{
    for (const struct bm_node *user; (user = h->user[n->id]) && is_by_channel(user); n = user) {
        const float *values = user->in[1]->data;
        for (int f = 0; f < bm_channels_of(n); f++) {
            double value = values[f % bm_channels_of(user->in[1])];
            gain[f] *= user->op == &bm_op_mul ? value : 1;
            offset[f] = user->op == &bm_op_mul ? offset[f] * value : offset[f] + value;
        }
        h->absorbed[user->id] = true;
    }
    return n;
}

/* The step that alone follows n, past nodes that keep order; or NULL. */
static const struct bm_node *step_after(const struct hardener *h, const struct bm_node *n)
{
    do
        n = h->user[n->id];
    while (n && (n->op == &bm_op_pool_max || (n->op->traits & BM_MOVES_DATA && n->n_in == 1)));
    return n && is_step(n) ? n : NULL;
}

static struct bm_node *binary_layer(const struct hardener *h, const struct bm_node *n)
{
    struct bm_node *x = h->words[n->in[0]->id];
    if (!x || !n->in[2]->data) {
        BM_FAIL(h->g, "a layer with binarised weights needs binarised or quantised inputs, and a "
                      "constant bias");
        return NULL;
    }
    size_t filters = (size_t)bm_channels_of(n);
    double *gain = BM_NEW(h->g->ctx, double, 2 * filters), *offset = gain + filters;
    for (size_t f = 0; f < filters; f++) {
        gain[f] = 1;
        offset[f] = ((const float *)n->in[2]->data)[f];
    }
    const struct bm_node *step = step_after(h, absorb_norm(h, n, gain, offset));
    struct bm_binary_layer layer = {*(const struct bm_conv *)n->attrs, n->in[1]->in[0], gain,
                                    offset};
    if (!step)
        return bm_binary_words(h->g, x, &layer);
    for (size_t f = 0; f < filters; f++)
        offset[f] -= ((const struct bm_binarise *)step->attrs)->at;
    h->absorbed[step->id] = true;
    return bm_binary_steps(h->g, x, &layer);
}

static bool pads_channels_with_zeros(const struct bm_node *n)
{
    if (n->op != &bm_op_pad || !n->in[1]->data || n->type.dtype != BM_F32 || n->type.rank == 0)
        return false;
    const struct bm_pad *pad = n->attrs;
    return *(const float *)n->in[1]->data == 0 && !bm_any_nonzero(pad->before) &&
           !bm_any_nonzero(pad->between) &&
           !bm_any_nonzero((struct bm_ints){n->type.rank - 1, pad->after.v});
}

/* The words that n stands for. NULL, with no error, if it stays in floats. */
static struct bm_node *build_words(const struct hardener *h, const struct bm_node *n)
{
    struct bm_graph *g = h->g;
    if (n->op == &bm_op_fconv && is_weight(n->in[1]))
        return binary_layer(h, n);
    struct bm_node *x = n->n_in ? h->words[n->in[0]->id] : NULL;
    if (h->absorbed[n->id])
        return x;
    if (is_step(n))
        return bm_threshold(g, h->made[n->in[0]->id], ((const struct bm_binarise *)n->attrs)->at);
    if (n->op == &bm_op_dequantize)
        return h->made[n->in[0]->id];
    if (x && pads_channels_with_zeros(n))
        return bm_pad_channels(g, x, bm_channels_of(n));
    bool is_exact = n->op == &bm_op_connect || n->op == &bm_op_pool_max ||
                    (n->op->traits & BM_MOVES_DATA && n->n_in == 1);
    return x && is_exact ? bm_add_like(g, n, &x) : NULL;
}

static struct bm_node *build_node(const struct hardener *h, const struct bm_node *n)
{
    int errors = h->g->ctx->errors;
    h->g->loc = n->loc;
    h->words[n->id] = build_words(h, n);
    if (h->words[n->id] || h->g->ctx->errors > errors)
        return BM_ADD(h->g, &bm_op_dequantize, NULL, h->words[n->id]);
    struct bm_node **in = BM_NEW(h->g->ctx, struct bm_node *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++)
        in[i] = h->made[n->in[i]->id];
    return bm_add_like(h->g, n, in);
}

struct bm_graph *bm_mlutnet_harden(struct bm_graph *g)
{
    bm_sweep(g);
    size_t count = (size_t)g->n_ids;
    struct hardener h = {.user = BM_NEW(g->ctx, const struct bm_node *, count)};
    bool any = false;
    BM_FOR_NODES (n, g) {
        any |= n->op == &bm_op_binarise;
        if (n->n_in && n->in[0]->uses == 1)
            h.user[n->in[0]->id] = n;
    }
    if (!any)
        return g;
    struct bm_network net = bm_network_new(g->ctx, g, false);
    h.g = net.graph;
    h.absorbed = BM_NEW(g->ctx, bool, count);
    h.made = bm_network_inputs(&net, g);
    h.words = BM_NEW(g->ctx, struct bm_node *, count);
    BM_FOR_NODES (n, g)
        if (!h.made[n->id] && !(h.made[n->id] = build_node(&h, n)))
            return NULL;
    return bm_network_finish(&net, g, h.made);
}
