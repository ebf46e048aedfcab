/* Carrying out one plan: from the original's weights to a rounded student. */
#ifndef BM_REWRITE_BM_TUNE_H
#define BM_REWRITE_BM_TUNE_H

#include "rewrite/bm_plan.h"
#include "rewrite/bm_student.h"

/* What a student learns from. */
struct bm_lessons {
    const struct bm_samples *samples;
    const float *teacher; /* the original's logits for each, times `logit_scale` */
    float logit_scale;
};

/* Without `lessons`, the weights are only converted. False after an error. */
bool bm_tune(struct bm_student *student, const struct bm_rewrite_plan *plan,
             const struct bm_lessons *lessons, const struct bm_calibration *calibration);

#endif
