/* Carrying out one plan: from the original's weights to a rounded student. */
#ifndef BM_REWRITE_BM_TUNE_H
#define BM_REWRITE_BM_TUNE_H

#include "rewrite/bm_plan.h"
#include "rewrite/bm_student.h"
#include "train/lessons.h"

/* Completes a recipe that has only its batch, for this `share` of the tuning that the options ask
 * for, on epochs of `samples`. `rate` is as bm_recipe_scaled_rate() takes it. */
void bm_schedule_tuning(struct bm_recipe *recipe, const struct bm_rewrite_options *options,
                        int samples, float rate, double share);

/* Without `lessons`, the weights are only converted. False after an error. */
bool bm_tune(struct bm_student *student, const struct bm_rewrite_plan *plan,
             const struct bm_lessons *lessons, const struct bm_calibration *calibration);

/* Prunes a tuned student to its plan, which has since shrunk, and tunes it again briefly. False
 * after an error. */
bool bm_retune(struct bm_student *student, const struct bm_rewrite_plan *plan,
               const struct bm_lessons *lessons, const struct bm_calibration *calibration);

#endif
