/* A filter may be multiplied by a positive gain if every layer that reads its results divides by
 * it, and all that lies between commutes with it: ReLU, pools, sums and moves. Channels that must
 * share a gain form a lot, and a lot that meets anything else is pinned.
 *
 * A small channel loses bits in its words, and a large gain costs them in the weights that read it.
 * So a channel whose largest term is a share p of a reader's largest gets the size sqrt(p), which
 * shares the loss equally. */
#include "rewrite/quantise_equalise.h"

#include "base/whole.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "passes/pass.h"

enum { PINNED = 0, MAX_OCTAVES = 40 };

struct lot {
    int parent;
    double room;  /* how much it can grow within its tensors' magnitudes; 0 if it is never seen */
    double share; /* p */
    float gain;
};

struct equaliser {
    struct bm_ctx *ctx;
    const struct bm_survey *survey;
    GArray *lots;
    int **channels; /* by node id: the lot of each */
};

static struct lot *lot_of(const struct equaliser *e, int id)
{
    struct lot *all = &g_array_index(e->lots, struct lot, 0);
    for (; all[id].parent != id; id = all[id].parent)
        all[id].parent = all[all[id].parent].parent;
    return &all[id];
}

/* The lower number leads, so PINNED always does. */
static void unite(const struct equaliser *e, int a, int b)
{
    struct lot *first = lot_of(e, a);
    struct lot *second = lot_of(e, b);
    first->parent = second->parent = MIN(first->parent, second->parent);
}

static void pin(const struct equaliser *e, const struct bm_node *n)
{
    for (int64_t c = 0; e->channels[n->id] && c < bm_channels(&n->type); c++)
        unite(e, e->channels[n->id][c], PINNED);
}

static bool pads_with_zeros(const struct bm_node *n, int last)
{
    return n->in[1]->data && *(const float *)n->in[1]->data == 0 &&
           n->type.dim[last] == n->in[0]->type.dim[last];
}

/* Whether channel c of n comes only from channel c of its operands, and scales with them. */
static bool keeps_channels(const struct bm_node *n)
{
    int last = n->type.rank - 1;
    for (int i = 0; i < n->n_in; i++)
        if (n->in[i]->data ? i == 0 : bm_channels(&n->in[i]->type) != bm_channels(&n->type))
            return false;
    if (last < 0)
        return false;
    if (n->op == &bm_op_add || n->op == &bm_op_sub)
        return !n->in[1]->data;
    if (n->op == &bm_op_mul)
        return n->in[1]->data;
    if (n->op == &bm_op_transpose)
        return ((const struct bm_transpose *)n->attrs)->perm.v[last] == last;
    if (n->op == &bm_op_slice)
        return ((const struct bm_slice *)n->attrs)->step.v[last] == 1;
    if (n->op == &bm_op_gather)
        return ((const struct bm_along *)n->attrs)->axis != last;
    if (n->op == &bm_op_pad)
        return pads_with_zeros(n, last);
    return n->op == &bm_op_relu || n->op == &bm_op_pool_max || n->op == &bm_op_pool_mean ||
           n->op == &bm_op_reduce_mean || n->op == &bm_op_reduce_max;
}

static bool joins_channels(const struct bm_node *n)
{
    if (n->op != &bm_op_concat || ((const struct bm_along *)n->attrs)->axis != n->type.rank - 1)
        return false;
    for (int i = 0; i < n->n_in; i++)
        if (n->in[i]->data)
            return false;
    return true;
}

/* Channels whose numbers agree modulo `period` get one lot. */
static void inherit(const struct equaliser *e, const struct bm_node *n, const struct bm_node *x,
                    int64_t period)
{
    int *own = e->channels[n->id];
    const int *from = e->channels[n->in[0]->id];
    for (int64_t c = 0; c < bm_channels(&n->type); c++)
        own[c] = from[c % period];
    for (int64_t c = 0; c < bm_channels(&x->type); c++)
        unite(e, e->channels[x->id][c], from[c % period]);
}

static void classify(const struct equaliser *e, const struct bm_node *n)
{
    const struct bm_chain_link *link = &e->survey->links[n->id];
    int64_t channels = bm_channels(&n->type);
    int *own = e->channels[n->id] = BM_NEW(e->ctx, int, (size_t)channels);
    if (link->is_table) {
        pin(e, link->root);
    } else if (n->op == &bm_op_fconv) {
        for (int64_t c = 0; c < channels; c++) {
            struct lot fresh = {.parent = own[c] = (int)e->lots->len};
            g_array_append_val(e->lots, fresh);
        }
    } else if (n->op == &bm_op_reshape) {
        inherit(e, n, n->in[0], bm_common_divisor(channels, bm_channels(&n->in[0]->type)));
    } else if (joins_channels(n)) {
        for (int i = 0; i < n->n_in; own += bm_channels(&n->in[i++]->type))
            memcpy(own, e->channels[n->in[i]->id],
                   (size_t)bm_channels(&n->in[i]->type) * sizeof *own);
    } else {
        bool keeps = n->n_in > 0 && keeps_channels(n);
        for (int i = 0; i < n->n_in; i++)
            if (keeps && !n->in[i]->data)
                inherit(e, n, n->in[i], channels);
            else
                pin(e, n->in[i]);
    }
}

static void measure_room(const struct equaliser *e, const struct bm_node *n)
{
    for (int64_t c = 0; e->channels[n->id] && c < bm_channels(&n->type); c++) {
        struct lot *lot = lot_of(e, e->channels[n->id][c]);
        double share = bm_channel_share(e->survey, n, c);
        double room = share > 0 ? 1 / share : 0;
        if (room > 0 && lot->parent != PINNED && (lot->room == 0 || room < lot->room))
            lot->room = room;
    }
}

/* The lot of the channel that weight i of a layer multiplies. */
static struct lot *lot_read(const struct equaliser *e, const struct bm_node *layer, int64_t i)
{
    int64_t groups = ((const struct bm_conv *)layer->attrs)->groups;
    int64_t filters = bm_channels(&layer->type);
    int64_t depth = bm_channels(&layer->in[0]->type) / groups;
    int64_t channel = i % filters / (filters / groups) * depth + i / filters % depth;
    return lot_of(e, e->channels[layer->in[0]->id][channel]);
}

static void measure_shares(const struct equaliser *e, const struct bm_node *layer)
{
    const float *weight = layer->in[1]->data;
    int64_t filters = bm_channels(&layer->type);
    int64_t count = bm_type_count(&layer->in[1]->type);
    double *largest = BM_NEW(e->ctx, double, (size_t)filters);
    for (int pass = 0; pass < 2; pass++)
        for (int64_t i = 0; i < count; i++) {
            struct lot *lot = lot_read(e, layer, i);
            double term = fabsf(weight[i]) / MAX(lot->room, 1);
            if (pass == 0)
                largest[i % filters] = MAX(largest[i % filters], term);
            else if (term > lot->share * largest[i % filters])
                lot->share = term / largest[i % filters];
        }
}

static void choose_gain(struct lot *lot, double slack)
{
    lot->gain = 1;
    if (lot->parent == PINNED || lot->room == 0 || lot->share == 0)
        return;
    double octaves = fmin(rint(log2(lot->room * sqrt(lot->share))), floor(log2(lot->room)));
    octaves = copysign(CLAMP(fabs(octaves) - log2(slack), 0, MAX_OCTAVES), octaves);
    lot->gain = (float)exp2(octaves);
}

static void apply_gains(const struct equaliser *e, struct bm_graph *g, struct bm_node *layer)
{
    const int *own = e->channels[layer->id];
    int64_t filters = bm_channels(&layer->type);
    float *weight = bm_copy(g->ctx, layer->in[1]->data, bm_type_bytes(&layer->in[1]->type));
    float *bias = bm_copy(g->ctx, layer->in[2]->data, bm_type_bytes(&layer->in[2]->type));
    for (int64_t i = 0, count = bm_type_count(&layer->in[1]->type); i < count; i++)
        weight[i] *= lot_of(e, own[i % filters])->gain / lot_read(e, layer, i)->gain;
    for (int64_t f = 0; f < filters; f++)
        bias[f] *= lot_of(e, own[f])->gain;
    g->cursor = layer;
    g->loc = layer->loc;
    layer->in[1] = bm_const(g, layer->in[1]->type, weight);
    layer->in[2] = bm_const(g, layer->in[2]->type, bias);
}

bool bm_equalise(struct bm_graph *g, const struct bm_survey *survey, double slack)
{
    struct bm_ctx *scratch = bm_ctx_new();
    g_autoptr(GArray) lots = g_array_new(false, true, sizeof(struct lot));
    struct equaliser e = {scratch, survey, g_array_set_size(lots, 1),
                          BM_NEW(scratch, int *, (size_t)g->n_ids)};
    GPtrArray *layers = bm_list(scratch);
    BM_FOR_NODES (n, g) {
        if (!n->data && survey->links[n->id].is_needed)
            classify(&e, n);
        if (n->op == &bm_op_fconv)
            g_ptr_array_add(layers, n);
    }
    for (int i = 0; i < g->n_outputs; i++)
        pin(&e, g->outputs[i].node);
    BM_FOR_NODES (n, g)
        measure_room(&e, n);
    for (guint i = 0; i < layers->len; i++)
        measure_shares(&e, layers->pdata[i]);
    for (guint i = 0; i < lots->len; i++)
        choose_gain(lot_of(&e, (int)i), slack);
    for (guint i = 0; i < layers->len; i++)
        apply_gains(&e, g, layers->pdata[i]);
    bm_ctx_free(scratch);
    return bm_finish_stage(g, "equalise");
}
