/* The choices that make up a way to train. Each kind is a table, in recipe.c. */
#ifndef BM_TRAIN_RECIPE_H
#define BM_TRAIN_RECIPE_H

#include "ops/lower.h"

/* What a network's logits are compared with. Each is f32 [samples, classes]. */
struct bm_targets {
    struct bm_node *label;   /* one-hot, or all 0 where there is none */
    struct bm_node *teacher; /* another network's logits */
};

enum bm_loss_id { BM_CROSS_ENTROPY, BM_DISTILLATION, BM_LOSS_COUNT };
struct bm_loss {
    const char *name;
    /* Terms, of the logits' shape, that add up to the loss of all the samples. */
    struct bm_node *(*build)(struct bm_graph *g, struct bm_node *logits,
                             const struct bm_targets *targets);
};
extern const struct bm_loss bm_losses[BM_LOSS_COUNT];

enum bm_optimiser_id { BM_ADAM, BM_OPTIMISER_COUNT };
struct bm_optimiser {
    const char *name;
    const struct bm_kernel *kernel; /* with the signature of bm_k_adam() */
};
extern const struct bm_optimiser bm_optimisers[BM_OPTIMISER_COUNT];

enum bm_schedule_id { BM_COSINE, BM_SCHEDULE_COUNT };
struct bm_schedule {
    const char *name;
    double (*factor)(double done); /* of the learning rate, when this share of the steps is done */
};
extern const struct bm_schedule bm_schedules[BM_SCHEDULE_COUNT];

struct bm_recipe {
    enum bm_loss_id loss;
    enum bm_optimiser_id optimiser;
    enum bm_schedule_id schedule;
    float learning_rate, weight_decay;
    int shards, shard_size; /* a batch is cut into shards, and a core takes one at a time */
    int64_t steps;
    uint64_t seed;
};

/* Sets the shards for a batch of at least `batch` samples. For 0 it chooses a batch that occupies
 * the cores, in shards of BM_SHARD_SIZE. */
enum { BM_SHARD_SIZE = 32 };
void bm_recipe_set_batch(struct bm_recipe *recipe, int batch);

/* Scales a learning rate that suits the smallest batch that bmcc chooses to the recipe's batch. */
float bm_recipe_scaled_rate(const struct bm_recipe *recipe, float rate);

/* How many steps it takes to see `samples` samples. */
int64_t bm_recipe_steps_for(const struct bm_recipe *recipe, int64_t samples);

#endif
