/* Random changes to training samples, which leave their meaning as it was. */
#ifndef BM_TRAIN_AUGMENT_H
#define BM_TRAIN_AUGMENT_H

#include "base/random.h"
#include "data/dataset.h"

struct bm_augmentation {
    int shift;      /* by at most this many pixels along each axis */
    bool flip;      /* left to right, half of the time */
    float noise;    /* its deviation, as a share of the sample's range */
    float contrast; /* distances from the sample's mean change by at most this share */
};

static inline bool bm_augments(const struct bm_augmentation *a)
{
    return a->shift || a->flip || a->noise > 0 || a->contrast > 0;
}

/* Reads "none", or a list such as "shift=2,flip,noise=0.05,contrast=0.2". False if it is neither.
 */
bool bm_parse_augmentation(const char *text, struct bm_augmentation *a);

/* False, after an error, if `a` cannot be applied to these samples, and to `targets` unless that
 * is NULL. */
bool bm_check_augmentation(struct bm_ctx *ctx, const struct bm_augmentation *a,
                           const struct bm_samples *samples, const struct bm_samples *targets);

/* One sample or target, as the model's port holds it. */
struct bm_picture {
    const struct bm_feed *feed;
    float *values;
};

/* Changes a sample in place. A target that is a picture moves with it; `target.feed` may be NULL.
 * `room` holds as many values as the larger of the two. */
void bm_augment(const struct bm_augmentation *a, struct bm_random *random, struct bm_picture sample,
                struct bm_picture target, float *room);

#endif
