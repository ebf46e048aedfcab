/* layer(pad(x, value)) -> layer(x), with more padding in its window; and so for pools
 *
 * Exact where the pad touches only spatial axes, and the window's own padding acts as `value` does:
 * as zero, in a layer or a mean; and in a maximum, as anything that never wins. */
#include "ops/layer/layer.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "passes/passes.h"

static bool never_wins(const struct bm_node *x, double value)
{
    if (x->type.word.bits)
        return value <= (double)bm_word_min(&x->type.word);
    return value == -INFINITY || (x->op == &bm_op_relu && value <= 0);
}

static bool acts_as_padding(const struct bm_node *n, const struct bm_node *pad)
{
    const struct bm_node *x = pad->in[0], *value = pad->in[1];
    if (!value->data)
        return false;
    double v = bm_load_real(value->data, value->type.dtype, 0);
    if (n->op == &bm_op_pool_max)
        return never_wins(x, v);
    return ((n->op->traits & BM_LAYER) || n->op == &bm_op_pool_mean) &&
           v == (double)x->type.word.zero;
}

/* Adds a pad's amounts to those of one side of a window. False if it pads batch or channels, or if
 * a window could then lie wholly in padding. */
static bool widen(struct bm_ctx *ctx, const struct bm_node *n, struct bm_ints *side,
                  struct bm_ints amounts)
{
    const struct bm_window *window = n->attrs;
    if (amounts.v[0] || amounts.v[amounts.n - 1] || side->n != amounts.n - 2)
        return false;
    int64_t *sum = BM_NEW(ctx, int64_t, (size_t)side->n);
    for (int i = 0; i < side->n; i++) {
        sum[i] = side->v[i] + amounts.v[i + 1];
        if (n->op == &bm_op_pool_max &&
            (sum[i] >= window->kernel.v[i] || window->dilation.v[i] != 1))
            return false;
    }
    side->v = sum;
    return true;
}

static bool fold_pad(struct bm_graph *g, struct bm_node *n)
{
    if (!(n->op->traits & (BM_WINDOWED | BM_LAYER)) || n->in[0]->op != &bm_op_pad)
        return false;
    const struct bm_node *pad = n->in[0];
    const struct bm_pad *amounts = pad->attrs;
    struct bm_window *window = bm_copy(g->ctx, n->attrs, n->op->attrs_size);
    if (bm_any_nonzero(amounts->between) || bm_type_count(&pad->in[0]->type) == 0 ||
        !acts_as_padding(n, pad) || !widen(g->ctx, n, &window->pad_before, amounts->before) ||
        !widen(g->ctx, n, &window->pad_after, amounts->after))
        return false;
    struct bm_node **in = bm_copy(g->ctx, n->in, (size_t)n->n_in * sizeof(struct bm_node *));
    in[0] = pad->in[0];
    return bm_rewrite(g, n, bm_add(g, n->op, window, n->n_in, in));
}

const struct bm_pass bm_pass_fold_pad = {
    .name = "fold_pad",
    .doc = "Moves padding into the window of the conv or pool that follows it.",
    .visit = fold_pad,
    .once = true,
};
