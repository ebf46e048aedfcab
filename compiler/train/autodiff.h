/* Reverse-mode differentiation, as a pass over the primitives' `grad` hooks. */
#ifndef BM_TRAIN_AUTODIFF_H
#define BM_TRAIN_AUTODIFF_H

#include "ir/graph.h"

/* Appends to g the gradient at each of `count` f32 nodes `at`, given `dy`, the gradient at y. A
 * node that y does not depend on gets zeros. Only f32 tensors carry gradients, and a hook is called
 * only for inputs that depend on one of `at`. The caller makes outputs of `gradients`, and sweeps.
 * False after an error, which names a node that has no gradient. */
bool bm_differentiate(struct bm_graph *g, struct bm_node *y, struct bm_node *dy, int count,
                      struct bm_node *const *at, struct bm_node **gradients);

#endif
