/* dropout(x) -> x. Exact, outside training. */
#include "ops/math/math.h"
#include "passes/passes.h"

static bool drop_dropout(struct bm_graph *g, struct bm_node *n)
{
    return n->op == &bm_op_dropout && bm_rewrite(g, n, n->in[0]);
}

const struct bm_pass bm_pass_drop_dropout = {
    .name = "drop_dropout",
    .doc = "Removes dropout, which matters only in training.",
    .visit = drop_dropout,
    .once = true,
};
