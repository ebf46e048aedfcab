/* Gradient descent, on every core. The same recipe, lessons and machine give the same bytes, even
 * if a run is interrupted and resumed.
 *
 * A trainer follows one recipe from its first step to its last, but may be handed a new network for
 * each stretch of the way. */
#ifndef BM_TRAIN_TRAINER_H
#define BM_TRAIN_TRAINER_H

#include "train/curve.h"
#include "train/lessons.h"
#include "train/network.h"
#include "train/progress.h"

struct bm_trainer {
    struct bm_recipe recipe;
    const struct bm_lessons *lessons;

    int64_t step; /* how many are done */
    double loss;  /* for each sample, over the latest steps */
    struct bm_random random;
    int32_t *order; /* of the samples, in this epoch */
    int taken;      /* from `order` */
    struct bm_progress_meter progress;
    struct bm_training_curve curve;

    /* If set, it is called after each epoch, to report. False after an error. */
    bool (*after_epoch)(void *data, struct bm_trainer *trainer, int epoch);
    void *data;
};

/* `task` names it in the progress display. There must be at least one sample. */
struct bm_trainer bm_trainer_new(struct bm_ctx *ctx, const struct bm_recipe *recipe,
                                 const struct bm_lessons *lessons, const char *task);

/* Trains until `until` steps are done. `net` is in training form, has no outputs yet, takes one
 * shard of samples, and is used up. False after an error. */
bool bm_trainer_run(struct bm_trainer *trainer, struct bm_network *net, struct bm_node *logits,
                    int64_t until);

#endif
