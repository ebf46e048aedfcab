/* The invariants of a swept graph. */
#include "ir/verify.h"

/* `nodes` holds, by id, those that stand before n. */
static const char *fault_in(struct bm_graph *g, const struct bm_node *n,
                            const struct bm_node *const *nodes)
{
    if (n->replacement)
        return "it was replaced, but is still in use";
    if ((n->op == &bm_op_const) != (n->data != NULL))
        return "only constants have data";
    for (int i = 0; i < n->n_in; i++)
        if (n->in[i]->id >= n->id || nodes[n->in[i]->id] != n->in[i])
            return "an input does not stand before it";
    if (!n->op->infer)
        return NULL;
    struct bm_node again = *n;
    again.type = (struct bm_type){0};
    g->loc = n->loc;
    if (!n->op->infer(g, &again))
        return "its inputs no longer fit it";
    return bm_same_type(&again.type, &n->type) ? NULL : "its type does not follow from its inputs";
}

bool bm_verify_graph(struct bm_graph *g, const char *culprit)
{
    g_autofree const struct bm_node **nodes = g_new0(const struct bm_node *, (size_t)g->n_ids + 1);
    g_autofree int *uses = g_new0(int, (size_t)g->n_ids + 1);
    const struct bm_node *faulty = NULL;
    const char *fault = NULL;
    for (const struct bm_node *n = g->first; n && !fault; n = n->next) {
        fault = fault_in(g, faulty = n, nodes);
        nodes[n->id] = n;
        for (int i = 0; i < n->n_in && !fault; i++)
            uses[n->in[i]->id]++;
    }
    for (int i = 0; i < g->n_outputs && !fault; i++) {
        faulty = g->outputs[i].node;
        if (faulty->id >= g->n_ids || nodes[faulty->id] != faulty)
            fault = "it is an output, but is not in the graph";
        else
            uses[faulty->id]++;
    }
    for (const struct bm_node *n = g->first; n && !fault; n = n->next)
        if (uses[(faulty = n)->id] != n->uses)
            fault = "its uses are miscounted";
    g->loc = (struct bm_loc){.file = g->file};
    if (!fault)
        return true;
    bm_error(g->ctx, &faulty->loc, "'%s' left a broken %s: %s", culprit, faulty->op->name, fault);
    return bm_note(g->ctx, "this is a fault in bmcc, not in the model");
}
