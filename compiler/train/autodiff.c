/* One walk forward marks the nodes that vary, and one walk back sums each one's gradient over its
 * users. Hooks append their nodes, so the walk back never meets them. */
#include "train/autodiff.h"

#include "ops/math/math.h"

static void mark_varying(const struct bm_graph *g, bool *varies)
{
    BM_FOR_NODES (n, g)
        for (int i = 0; i < n->n_in && n->type.dtype == BM_F32; i++)
            varies[n->id] = varies[n->id] || varies[n->in[i]->id];
}

/* Adds n's share to the gradient at each of its varying inputs. */
static bool pass_back(struct bm_graph *g, struct bm_node *n, const bool *varies,
                      struct bm_node **sums)
{
    g->loc = n->loc;
    for (int i = 0; i < n->n_in; i++) {
        if (!varies[n->in[i]->id])
            continue;
        if (!n->op->grad)
            return BM_FAIL(g, "training needs the gradient of %s, which has none", n->op->name);
        struct bm_node **sum = &sums[n->in[i]->id];
        struct bm_node *share = n->op->grad(g, n, sums[n->id], i);
        assert(!share || bm_same_shape(&share->type, &n->in[i]->type));
        *sum = *sum ? bm_binary(g, &bm_op_add, *sum, share) : share;
        if (!*sum)
            return false;
    }
    return true;
}

bool bm_differentiate(struct bm_graph *g, struct bm_node *y, struct bm_node *dy, int count,
                      struct bm_node *const *at, struct bm_node **gradients)
{
    if (!y || !dy)
        return false;
    assert(!g->cursor && bm_same_shape(&y->type, &dy->type));
    g_autofree bool *varies = g_new0(bool, (size_t)g->n_ids);
    g_autofree struct bm_node **sums = g_new0(struct bm_node *, (size_t)g->n_ids);
    for (int i = 0; i < count; i++)
        varies[at[i]->id] = true;
    mark_varying(g, varies);

    struct bm_loc loc = g->loc;
    bool ok = true;
    sums[y->id] = dy;
    for (struct bm_node *n = y; n && ok; n = n->prev)
        ok = !sums[n->id] || pass_back(g, n, varies, sums);
    g->loc = loc;

    for (int i = 0; i < count && ok; i++)
        gradients[i] = sums[at[i]->id] ? sums[at[i]->id] : bm_const_fill(g, at[i]->type, 0);
    return ok;
}
