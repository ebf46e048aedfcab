/* Running a model over many samples, on every core. */
#ifndef BM_TRAIN_PREDICT_H
#define BM_TRAIN_PREDICT_H

#include "data/dataset.h"

/* A model's first output for each sample. */
struct bm_predictions {
    int count, width;
    float *values;   /* [count, width] */
    int overflowed;  /* samples in which an integer saturated, if that was watched */
    bool are_logits; /* one for each sample, and neither probabilities nor classes' numbers */
};

/* `g` is simplified, has one input, and may have any batch size. False after an error. */
bool bm_predict(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples,
                bool watch_overflow, struct bm_predictions *predictions);

/* The class of sample i: its largest output or, if it has only one, what that says as a logit, a
 * probability or a class's number. */
int bm_predicted_class(const struct bm_predictions *predictions, int i);

/* False, after an error, unless the samples have labels that g has classes for. */
bool bm_check_labels(struct bm_ctx *ctx, const struct bm_graph *g,
                     const struct bm_samples *samples);

/* The percentage of labelled samples that g classifies rightly. False after an error. */
bool bm_accuracy(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples,
                 double *percent);

#endif
