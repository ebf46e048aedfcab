/* One step of gradient descent: a batch's gradients, and the change to the parameters. */
#ifndef BM_TRAIN_STEP_H
#define BM_TRAIN_STEP_H

#include "train/lessons.h"
#include "train/network.h"

enum { BM_AVERAGED_STEPS = 30 }; /* that a moving average spans */

/* All that is drawn by lot, or that changes from step to step. */
struct bm_batch {
    const int32_t *picks; /* from the lessons' samples, shard after shard */
    uint64_t seed;        /* for dropout and augmentation */
    float rate;
    float along; /* the ramps, from 0 to 1 */
};

/* Completes the network's graph with the loss and the gradients, and makes it ready to run. NULL
 * after an error, which goes to the graph's context. */
struct bm_step *bm_step_new(struct bm_ctx *ctx, const struct bm_recipe *recipe,
                            const struct bm_lessons *lessons, struct bm_network *net,
                            struct bm_node *logits);

/* Returns the samples' mean loss, before the change. */
double bm_step_take(struct bm_step *step, const struct bm_batch *batch);

#endif
