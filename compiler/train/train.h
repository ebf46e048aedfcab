/* Training a float network, from its first step to its last. */
#ifndef BM_TRAIN_TRAIN_H
#define BM_TRAIN_TRAIN_H

#include "train/lessons.h"

enum { BM_MAX_BATCH = 1 << 14 }; /* each shard keeps a gradient of its own */

/* Trains a graph that bm_tidy() has seen on labels or targets, and gives it back with new weights,
 * its own batch size, and a record of the samples held out. Progress goes to standard error. NULL
 * after an error. */
struct bm_graph *bm_train(struct bm_graph *g, const struct bm_train_options *options);

/* The same, from lessons that the caller made for a graph with g's ports. It takes no samples from
 * the options, and leaves g's record as it is. */
struct bm_graph *bm_distil(struct bm_graph *g, const struct bm_lessons *lessons,
                           const struct bm_train_options *options);

#endif
