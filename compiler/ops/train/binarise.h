/* The float stand-in for a binary layer's weights and activations, while they are trained. */
#ifndef BM_OPS_TRAIN_BINARISE_H
#define BM_OPS_TRAIN_BINARISE_H

#include "ir/graph.h"

/* binarise(x) = x >= at ? 1 : low. The gradient is that of a smooth rise from at - width to
 * at + width; with a width of 0 it passes unchanged. It never folds, so the real weights behind a
 * layer's signs stay in the graph to be trained. */
struct bm_binarise {
    float at, low, width;
};
extern const struct bm_op bm_op_binarise;

#endif
