/* What a network learns from: samples, with their labels or targets, or a teacher, or both. */
#ifndef BM_TRAIN_LESSONS_H
#define BM_TRAIN_LESSONS_H

#include "train/head.h"
#include "train/recipe.h"

struct bm_lessons {
    const struct bm_samples *samples;
    enum bm_loss_id loss;
    struct bm_head head; /* of the model that they were made for */
    int width;           /* logits for each sample */

    bool labelled;                    /* the samples' labels are learned */
    const struct bm_samples *targets; /* or these are; or NULL */
    const struct bm_graph *teacher;   /* gives logits, in the output's order; or NULL */
    float logit_scale;                /* for both networks' logits, in the loss */
    const float *taught; /* the teacher's for each sample as it is stored, unless too many */
};

/* For training g on labels or targets. False after an error. */
bool bm_lessons_from_data(struct bm_ctx *ctx, const struct bm_graph *g,
                          const struct bm_samples *samples, const struct bm_train_options *options,
                          struct bm_lessons *lessons);

/* For tuning towards the outputs of a simplified graph; a classifier learns any labels too. Its
 * logits are remembered if that is `wanted`, and possible. False after an error. */
bool bm_lessons_from_teacher(struct bm_ctx *ctx, const struct bm_graph *teacher,
                             const struct bm_samples *samples,
                             const struct bm_train_options *options, bool wanted,
                             struct bm_lessons *lessons);

/* Writes the right output for sample i, if it has a label or target. */
void bm_lessons_fill_target(const struct bm_lessons *lessons, int i, float *target);

void bm_checkpoint_depend_on_lessons(struct bm_checkpoint *c, const struct bm_lessons *lessons);

#endif
