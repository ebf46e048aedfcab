/* Fits integer models to a CPU. */
#include "ops/integer/integer.h"
#include "passes/pass.h"

/* pool_max(dequantize(q)) -> dequantize(pool_max(q)). Exact, because scales are positive. */
static bool pool_words(struct bm_graph *g, struct bm_node *n)
{
    if (n->op != &bm_op_pool_max || n->in[0]->op != &bm_op_dequantize)
        return false;
    bm_refresh(n->in[0]);
    struct bm_node *pooled = bm_add_like(g, n, n->in[0]->in);
    bm_replace(g, n, bm_add_like(g, n->in[0], &pooled));
    return true;
}

const struct bm_pass bm_pass_fuse_integer = {
    .name = "fuse-integer",
    .doc = "Fits integer layers and their pooling to the CPU's kernels.",
    .visit = pool_words,
};
