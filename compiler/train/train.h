/* Training a float network, from its first step to its last. */
#ifndef BM_TRAIN_TRAIN_H
#define BM_TRAIN_TRAIN_H

#include "train/recipe.h"

enum { BM_MAX_BATCH = 1 << 14 }; /* each shard keeps a gradient of its own */

/* Trains a graph that bm_tidy() has seen on labels or targets, and gives it back with new weights,
 * its own batch size, and a record of the samples held out. Progress goes to standard error. NULL
 * after an error. */
struct bm_graph *bm_train(struct bm_graph *g, const struct bm_train_options *options);

#endif
