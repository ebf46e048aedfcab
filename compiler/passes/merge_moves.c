/* reshape(reshape(x))              -> reshape(x), or x
 * transpose(transpose(x))          -> transpose(x), or x
 * transpose(x), of size-1 axes     -> reshape(x)
 * transpose(reshape(transpose(x))) -> reshape(transpose(reshape(x)))
 *
 * Exact: permutations compose. In the last form, both transposes are taken to the reshape's
 * factors, where nothing stands between them. */
#include "ops/move/move.h"
#include "passes/axes.h"
#include "passes/passes.h"

static struct bm_node *merge_across_reshape(struct bm_graph *g, const struct bm_node *outer)
{
    const struct bm_node *reshape = outer->in[0];
    struct bm_factors f;
    if (reshape->op != &bm_op_reshape || reshape->in[0]->op != &bm_op_transpose ||
        !bm_factorise(&reshape->in[0]->type, &reshape->type, &f))
        return NULL;
    const struct bm_node *inner = reshape->in[0];
    int64_t first[BM_MAX_RANK], last[BM_MAX_RANK], room[BM_MAX_RANK];
    bm_order_factors(&f, f.before, bm_perm_of(inner).v, first);
    bm_order_factors(&f, f.after, bm_inverse_perm(bm_perm_of(outer), room).v, last);

    struct bm_ints place = bm_inverse_perm((struct bm_ints){f.n, first}, room);
    int64_t dim[BM_MAX_RANK], perm[BM_MAX_RANK];
    for (int i = 0; i < f.n; i++) {
        dim[i] = f.size[first[i]];
        perm[i] = place.v[last[i]];
    }
    struct bm_node *x = bm_reshape_merged(g, inner->in[0], (struct bm_ints){f.n, dim});
    return bm_reshape_merged(g, bm_transpose(g, x, (struct bm_ints){f.n, perm}), bm_shape(outer));
}

static bool merge_moves(struct bm_graph *g, struct bm_node *n)
{
    if (n->op != &bm_op_reshape && n->op != &bm_op_transpose)
        return false;
    struct bm_node *x = n->in[0];
    if (n->op == &bm_op_reshape)
        return (x->op == n->op || bm_same_shape(&x->type, &n->type)) &&
               bm_rewrite(g, n, bm_reshape_merged(g, x, bm_shape(n)));
    if (x->op == n->op)
        return bm_rewrite(g, n, bm_transpose_merged(g, x, bm_perm_of(n)));
    if (bm_transpose_is_view(&x->type, bm_perm_of(n)))
        return bm_rewrite(g, n, bm_reshape_merged(g, x, bm_shape(n)));
    return bm_rewrite(g, n, merge_across_reshape(g, n));
}

const struct bm_pass bm_pass_merge_moves = {
    .name = "merge_moves",
    .doc = "Merges and cancels neighbouring reshapes and transposes.",
    .visit = merge_moves,
};
