/* Losses, optimisers, schedules and batch sizes. */
#include "train/recipe.h"

#include <math.h>

#include "base/process.h"
#include "ops/math/math.h"

enum { MIN_SHARDS = 2, MAX_SHARDS = 8, MIN_SHARD_SIZE = 16 };

static const double TEMPERATURE = 3;
static const double LABEL_WEIGHT = 0.5; /* beside the teacher's weight of 1 */
static const double WARM_UP = 0.02;     /* of the steps */

static struct bm_node *log_softmax(struct bm_graph *g, struct bm_node *logits, double temperature)
{
    struct bm_softmax attrs = {.axis = 1, .log = true};
    return BM_ADD(g, &bm_op_softmax, &attrs, bm_binary_scalar(g, &bm_op_div, logits, temperature));
}

static struct bm_node *cross_entropy(struct bm_graph *g, struct bm_node *logits,
                                     const struct bm_targets *targets)
{
    struct bm_node *surprise = bm_unary(g, &bm_op_neg, log_softmax(g, logits, 1));
    return bm_binary(g, &bm_op_mul, targets->label, surprise);
}

/* The divergence of the softened classes from the teacher's, which also tells a network how wrong
 * each wrong class is; and some cross-entropy. */
static struct bm_node *distillation(struct bm_graph *g, struct bm_node *logits,
                                    const struct bm_targets *targets)
{
    struct bm_node *taught = log_softmax(g, targets->teacher, TEMPERATURE);
    struct bm_node *gap = bm_binary(g, &bm_op_sub, taught, log_softmax(g, logits, TEMPERATURE));
    struct bm_node *divergence = bm_binary(g, &bm_op_mul, bm_unary(g, &bm_op_exp, taught), gap);
    divergence = bm_binary_scalar(g, &bm_op_mul, divergence, TEMPERATURE * TEMPERATURE);
    struct bm_node *labelled = cross_entropy(g, logits, targets);
    return bm_binary(g, &bm_op_add, divergence,
                     bm_binary_scalar(g, &bm_op_mul, labelled, LABEL_WEIGHT));
}

const struct bm_loss bm_losses[BM_LOSS_COUNT] = {
    [BM_CROSS_ENTROPY] = {"cross-entropy", cross_entropy},
    [BM_DISTILLATION] = {"distillation", distillation},
};

extern const struct bm_kernel bm_kernel_adam;

const struct bm_optimiser bm_optimisers[BM_OPTIMISER_COUNT] = {
    [BM_ADAM] = {"adam", &bm_kernel_adam},
};

static double cosine(double done)
{
    return fmin(done / WARM_UP, 1) * (1 + cos(G_PI * done)) / 2;
}

const struct bm_schedule bm_schedules[BM_SCHEDULE_COUNT] = {
    [BM_COSINE] = {"cosine", cosine},
};

/* A shard is what batch norm takes its statistics from, so it must not be too small; and it should
 * fit a core's cache, so it must not be too large. */
void bm_recipe_set_batch(struct bm_recipe *recipe, int batch)
{
    int cores = bm_cores();
    if (batch == 0)
        batch = BM_SHARD_SIZE * CLAMP(cores, MIN_SHARDS, MAX_SHARDS);
    recipe->shards = MAX((batch - 1) / BM_SHARD_SIZE + 1, MIN(cores, batch / MIN_SHARD_SIZE));
    if (batch % BM_SHARD_SIZE == 0 && batch >= MIN_SHARDS * BM_SHARD_SIZE)
        recipe->shards = batch / BM_SHARD_SIZE;
    recipe->shard_size = (batch - 1) / recipe->shards + 1;
}

float bm_recipe_scaled_rate(const struct bm_recipe *recipe, float rate)
{
    float batch = (float)recipe->shards * (float)recipe->shard_size;
    return rate * sqrtf(batch / (MIN_SHARDS * BM_SHARD_SIZE));
}

int64_t bm_recipe_steps_for(const struct bm_recipe *recipe, int64_t samples)
{
    int64_t batch = (int64_t)recipe->shards * recipe->shard_size;
    return (samples + batch - 1) / batch;
}
