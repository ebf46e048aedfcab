/* Optimisers, schedules and batch sizes. */
#include "train/recipe.h"

#include <math.h>

#include "ops/lower.h"
#include "train/ranks.h"

enum {
    MIN_SHARDS = 2,
    MAX_SHARDS = 8,
    MIN_SHARD_SIZE = 16,
    LARGE_SHARD_SIZE = 128,
    WEIGHTS_A_RESULT = 128, /* from here on, shards are large */
};

static const double WARM_UP = 0.02; /* of the steps */

extern const struct bm_kernel bm_kernel_adam, bm_kernel_sgd, bm_kernel_rmsprop;

const char *const bm_optimiser_names[] = {"adam", "sgd", "rmsprop", NULL};

static const struct {
    const struct bm_kernel *kernel;
    float rate; /* its usual learning rate, over Adam's */
} optimisers[] = {
    [BM_USUAL_OPTIMISER] = {&bm_kernel_adam, 1},
    [BM_ADAM] = {&bm_kernel_adam, 1},
    [BM_SGD] = {&bm_kernel_sgd, 10},
    [BM_RMSPROP] = {&bm_kernel_rmsprop, 0.25F},
};

const char *const bm_schedule_names[] = {"cosine", "constant", "exponential", "restarts", NULL};

static double falling_cosine(double done)
{
    return (1 + cos(G_PI * done)) / 2;
}

/* What multiplies the learning rate when the share `done` of the steps is. */
static double schedule_factor(const struct bm_recipe *recipe, double done)
{
    if (recipe->schedule == BM_CONSTANT)
        return 1;
    if (recipe->schedule == BM_EXPONENTIAL)
        return exp2(-floor(done / (recipe->period > 0 ? recipe->period : 0.25)));
    if (recipe->schedule == BM_RESTARTS) {
        /* Each cycle is twice as long as the last, so cycle k starts after 2^k - 1 periods. */
        double periods = done / (recipe->period > 0 ? recipe->period : 1.0 / 7) + 1;
        return falling_cosine(periods / exp2(floor(log2(periods))) - 1);
    }
    return fmin(done / WARM_UP, 1) * falling_cosine(done);
}

float bm_recipe_rate(const struct bm_recipe *recipe, int64_t step)
{
    double done = ((double)step + 0.5) / (double)recipe->steps;
    return recipe->learning_rate * (float)schedule_factor(recipe, done);
}

const struct bm_kernel *bm_recipe_kernel(const struct bm_recipe *recipe)
{
    return optimisers[recipe->optimiser].kernel;
}

/* A shard is what batch norm takes its statistics from, so it must not be too small; and it should
 * fit a core's cache, so it must not be too large. */
void bm_recipe_set_batch(struct bm_recipe *recipe, int batch, int usual_size)
{
    int cores = bm_cores_of_all_ranks();
    if (batch == 0)
        batch = usual_size * CLAMP(cores, MIN_SHARDS, MAX_SHARDS * BM_SHARD_SIZE / usual_size);
    int shards = (batch - 1) / usual_size + 1;
    if (batch % usual_size || shards < MIN_SHARDS || usual_size > BM_SHARD_SIZE)
        shards = MAX(shards, MIN(cores, batch / MAX(MIN_SHARD_SIZE, usual_size / 4)));
    recipe->shards = shards;
    for (int more = MIN(2 * shards - 1, batch / MIN_SHARD_SIZE); more >= shards; more--)
        if (batch % more == 0)
            recipe->shards = more;
    recipe->shard_size = (batch - 1) / recipe->shards + 1;
}

/* Each shard reads all the weights and writes a gradient for each. Where they far outnumber a
 * sample's results, as in a perceptron, that takes longer than a small shard's arithmetic. */
void bm_recipe_fit_batch(struct bm_recipe *recipe, int batch, const struct bm_graph *g)
{
    double weights = 0, results = 0;
    BM_FOR_NODES (n, g) {
        if (n->op->traits & BM_LAYER && n->type.dim[0] > 0) {
            weights += (double)bm_type_count(&n->in[1]->type);
            results += (double)bm_type_span(&n->type, 1, n->type.rank);
        }
    }
    bm_recipe_set_batch(recipe, batch,
                        weights > WEIGHTS_A_RESULT * results ? LARGE_SHARD_SIZE : BM_SHARD_SIZE);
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

void bm_recipe_follow(struct bm_recipe *recipe, const struct bm_train_options *options, int samples)
{
    if (options->batch) {
        int shards = (options->batch - 1) / recipe->shard_size + 1;
        recipe->steps = (recipe->steps * recipe->shards + shards - 1) / shards;
        recipe->learning_rate *= sqrtf((float)shards / (float)recipe->shards);
        recipe->shards = shards;
    }
    /* A step takes away the rate times the decay, and that should stay as it was. */
    recipe->optimiser = options->optimiser;
    recipe->learning_rate *= optimisers[options->optimiser].rate;
    recipe->weight_decay /= optimisers[options->optimiser].rate;
    if (options->learning_rate > 0)
        recipe->learning_rate = options->learning_rate;
    if (options->has_weight_decay)
        recipe->weight_decay = options->weight_decay;
    if (options->schedule)
        recipe->schedule = options->schedule;
    if (options->period)
        recipe->period = (double)options->period * (double)bm_recipe_steps_for(recipe, samples) /
                         (double)recipe->steps;
    if (options->has_augmentation)
        recipe->augmentation = options->augmentation;
    recipe->checkpoints = options->checkpoints;
}
