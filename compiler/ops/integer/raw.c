/* Taking the port conversions off an integer model.
 *
 * Tidying may leave a reshape or a transpose between a port and its conversion. Those are kept, and
 * move words instead, so raw ports have the model's own layout. */
#include "ops/integer/result.h"

static bool rearranges(const struct bm_node *n)
{
    return (n->op->traits & BM_MOVES_DATA) && n->n_in == 1;
}

/* The one node that makes words of an input; NULL if there is none. */
static const struct bm_node *conversion_of(const struct bm_node *n,
                                           const struct bm_node *const *users)
{
    while (!bm_holds_words(n)) {
        if (n->uses != 1 || !(n = users[n->id]))
            return NULL;
        if (!rearranges(n) && n->op != &bm_op_quantize && n->op != &bm_op_words)
            return NULL;
    }
    return n;
}

static struct bm_node *raw_input(struct bm_graph *raw, const struct bm_node *input,
                                 const struct bm_node *conversion)
{
    struct bm_node port = *input;
    port.type.dtype = conversion->type.dtype;
    port.type.word = conversion->type.word;
    return bm_add_like(raw, &port, NULL);
}

/* NULL if n has no place in an integer model. */
static struct bm_node *raw_node(struct bm_graph *raw, const struct bm_node *n,
                                struct bm_node *const *copies)
{
    bool converts = n->op == &bm_op_dequantize || n->op == &bm_op_words;
    if (converts && !bm_holds_words(n))
        return copies[n->in[0]->id];
    if (!n->data && !rearranges(n) && !bm_holds_words(n))
        return NULL;
    g_autofree struct bm_node **in = g_new(struct bm_node *, (size_t)n->n_in + 1);
    for (int i = 0; i < n->n_in; i++)
        in[i] = copies[n->in[i]->id];
    return n->op == &bm_op_quantize ? NULL : bm_add_like(raw, n, in);
}

struct bm_graph *bm_raw_graph(struct bm_ctx *ctx, const struct bm_graph *g)
{
    g_autofree const struct bm_node **users = g_new0(const struct bm_node *, (size_t)g->n_ids + 1);
    g_autofree struct bm_node **copies = g_new0(struct bm_node *, (size_t)g->n_ids + 1);
    g_autofree bool *at_port = g_new0(bool, (size_t)g->n_ids + 1);
    struct bm_graph *raw = bm_graph_like(ctx, g);
    BM_FOR_NODES (n, g)
        for (int i = 0; i < n->n_in; i++)
            users[n->in[i]->id] = n;

    for (int i = 0; i < g->n_inputs; i++) {
        const struct bm_node *conversion = conversion_of(g->inputs[i], users);
        if (!conversion)
            return NULL;
        at_port[conversion->id] = true;
        copies[g->inputs[i]->id] = raw_input(raw, g->inputs[i], conversion);
    }
    BM_FOR_NODES (n, g) {
        if (n->op != &bm_op_input)
            copies[n->id] = at_port[n->id] ? copies[n->in[0]->id] : raw_node(raw, n, copies);
        if (!copies[n->id])
            return NULL;
    }
    for (int i = 0; i < g->n_outputs; i++) {
        struct bm_node *output = copies[g->outputs[i].node->id];
        if (!bm_holds_words(output))
            return NULL;
        bm_add_output(raw, g->outputs[i].name, output);
    }
    bm_sweep(raw);
    return raw;
}
