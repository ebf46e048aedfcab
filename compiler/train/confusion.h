/* Which classes a classifier takes the samples of each class for. */
#ifndef BM_TRAIN_CONFUSION_H
#define BM_TRAIN_CONFUSION_H

#include "train/predict.h"

/* Past this many classes the matrix would not fit a screen, and only its diagonal is kept. */
enum { BM_WIDEST_MATRIX = 40 };

struct bm_class_tally {
    int samples, right;
    int taken_for[BM_WIDEST_MATRIX];
};

struct bm_confusion {
    int classes, right;
    struct bm_class_tally *of; /* each true class */
    bool reads_logit;          /* see struct bm_predictions */
};

/* Runs a simplified model on labelled samples. False after an error. */
bool bm_measure_confusion(struct bm_ctx *ctx, const struct bm_graph *g,
                          const struct bm_samples *samples, struct bm_confusion *confusion);

#endif
