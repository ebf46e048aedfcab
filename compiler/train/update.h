/* The optimiser's half of a step: moving every learned parameter, on all cores. */
#ifndef BM_TRAIN_UPDATE_H
#define BM_TRAIN_UPDATE_H

#include "train/network.h"
#include "train/recipe.h"

struct bm_update *bm_update_new(struct bm_ctx *ctx, const struct bm_recipe *recipe);

/* Adds a parameter whose gradient is the sum of `gradients`, [shards, its values]. */
void bm_update_add(struct bm_update *update, struct bm_parameter *parameter,
                   const float *gradients);

/* Whether `gradient` is that of a large fc weight, and best left as the product of its inputs. */
bool bm_stays_factored(const struct bm_node *gradient);

/* Adds such a weight, with those inputs for the whole batch: the layer's input, and the gradient at
 * its result, each of `samples` rows. */
void bm_update_add_factored(struct bm_update *update, struct bm_parameter *parameter,
                            const float *x, const float *dy, int64_t samples);

/* The parameters' counts of steps already include this one. */
void bm_update_run(struct bm_update *update, float rate);

#endif
