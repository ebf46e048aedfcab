/* Convolutions with fewer multiplications, for weights that change at every step. */
#ifndef BM_TRAIN_QUICK_CONV_H
#define BM_TRAIN_QUICK_CONV_H

#include "ir/graph.h"

/* Adds what an fconv like `n` makes of `in`, by Winograd's method if that is quicker. Its rounding
 * errors go with the largest value in a row, so it does not suit inputs of a vast range. */
struct bm_node *bm_quick_conv(struct bm_graph *g, const struct bm_node *n,
                              struct bm_node *const *in);

#endif
