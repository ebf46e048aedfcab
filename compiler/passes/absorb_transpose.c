/* fc(reshape(transpose(x)), w) -> fc(reshape(x), w with its rows reordered)
 *
 * where the transpose moves elements only within the rows that the layer reads. Exact, but for the
 * order of a float sum: each input still meets its own weights. This is the flatten between a
 * network's convs, whose channels are last, and its first fc, trained with channels first. */
#include "ops/integer/integer.h"
#include "ops/move/view.h"
#include "passes/axes.h"
#include "passes/passes.h"

/* For each of the `length` elements in a row of the transpose's result, where it was in that row
 * before. False if some were in other rows. */
static bool trace_row(const struct bm_node *transpose, int64_t length, int64_t *source)
{
    const struct bm_type *y = &transpose->type;
    struct bm_view before = bm_dense_view(&transpose->in[0]->type), after = bm_dense_view(y);
    const int64_t *perm = bm_perm_of(transpose).v;
    for (int i = 0; i < y->rank; i++) {
        bool is_within = after.step[i] * y->dim[i] <= length;
        if (y->dim[i] > 1 && !is_within &&
            (after.step[i] % length || after.step[i] != before.step[perm[i]]))
            return false;
        for (int64_t k = 0; is_within && k < length; k++)
            source[k] += k / after.step[i] % y->dim[i] * before.step[perm[i]];
    }
    return true;
}

static bool absorb_transpose(struct bm_graph *g, struct bm_node *n)
{
    if ((n->op != &bm_op_fconv && n->op != &bm_op_qconv) || n->type.rank != 2)
        return false;
    struct bm_node *rows = n->in[0], *weight = n->in[1];
    if (rows->op != &bm_op_reshape || rows->in[0]->op != &bm_op_transpose || !weight->data ||
        ((const struct bm_conv *)n->attrs)->groups != 1 || bm_type_count(&rows->type) == 0)
        return false;
    int64_t length = rows->type.dim[1];
    g_autofree int64_t *source = g_new0(int64_t, (size_t)length);
    if (!trace_row(rows->in[0], length, source))
        return false;
    int64_t *order = BM_NEW(g->ctx, int64_t, (size_t)length);
    for (int64_t k = 0; k < length; k++)
        order[source[k]] = k;

    struct bm_node **in = bm_copy(g->ctx, n->in, (size_t)n->n_in * sizeof(struct bm_node *));
    in[1] = bm_gather(g, weight, bm_const(g, BM_TYPE(BM_I64, length), order), 0);
    g->loc = rows->loc;
    in[0] = bm_reshape_merged(g, rows->in[0]->in[0], bm_shape(rows));
    return bm_rewrite(g, n, bm_add_like(g, n, in));
}

const struct bm_pass bm_pass_absorb_transpose = {
    .name = "absorb_transpose",
    .doc = "Reorders an fc layer's weights in place of its flattened input.",
    .visit = absorb_transpose,
    .once = true,
};
