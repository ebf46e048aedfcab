/* Windows and matrix products can do far more work than their results' size shows. */
#ifndef BM_OPS_LAYER_FOLD_WORK_H
#define BM_OPS_LAYER_FOLD_WORK_H

#include "ir/graph.h"

/* For `infer`, where each element of `each` takes `steps` operations. If n is about to be folded,
 * those count as bytes against the limit on constants, so that many nodes cannot add up either.
 * False after an error. */
static inline bool bm_afford_fold(struct bm_graph *g, const struct bm_node *n,
                                  const struct bm_type *each, double steps)
{
    enum { MOST_STEPS = 1 << 29 };
    for (int i = 0; i < n->n_in; i++)
        if (!n->in[i]->data)
            return true;
    for (int i = 0; i < each->rank; i++)
        steps *= (double)each->dim[i];
    if (steps > MOST_STEPS)
        return BM_FAIL(g, "folding this constant takes %.2g operations, past the limit of 2^29",
                       steps);
    g->ctx->folded_bytes += (size_t)steps;
    return true;
}

#endif
