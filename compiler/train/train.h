/* Training a float network on labelled samples. */
#ifndef BM_TRAIN_TRAIN_H
#define BM_TRAIN_TRAIN_H

#include "data/dataset.h"

struct bm_train_options {
    int epochs, batch;   /* 0 lets bmcc choose */
    float learning_rate; /* likewise */
    const struct bm_dataset *data;
    const struct bm_samples *val; /* or NULL, to hold some of the training set out */
    uint64_t seed;
};

/* Trains a graph that bm_tidy() has seen, and gives it back with new weights, its own batch size,
 * and a record of the samples held out. Progress goes to standard error. NULL after an error. */
struct bm_graph *bm_train(struct bm_graph *g, const struct bm_train_options *options);

#endif
