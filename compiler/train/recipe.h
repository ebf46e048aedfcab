/* The choices that make up a way to train: as the user gives them, and as a trainer follows them.
 */
#ifndef BM_TRAIN_RECIPE_H
#define BM_TRAIN_RECIPE_H

#include "data/dataset.h"
#include "train/augment.h"
#include "train/checkpoint.h"
#include "train/loss.h"

struct bm_kernel;

/* In each of these, 0 leaves the choice to bmcc. The lists of names start at the first real choice,
 * and end with NULL. */
enum bm_optimiser_id { BM_USUAL_OPTIMISER, BM_ADAM, BM_SGD, BM_RMSPROP };
enum bm_schedule_id { BM_USUAL_SCHEDULE, BM_COSINE, BM_CONSTANT, BM_EXPONENTIAL, BM_RESTARTS };
extern const char *const bm_optimiser_names[], *const bm_schedule_names[];

/* What the user asked for. A field that is 0 leaves the choice to bmcc. */
struct bm_train_options {
    int epochs, batch;
    float learning_rate;
    enum bm_loss_id loss;
    enum bm_optimiser_id optimiser;
    enum bm_schedule_id schedule;
    int period; /* of the schedule, in epochs */
    bool has_weight_decay, has_augmentation;
    float weight_decay;
    struct bm_augmentation augmentation;
    float holdout; /* the share of the training split that is kept for validation */
    struct bm_checkpoints checkpoints;

    const struct bm_dataset *data;
    const struct bm_samples *val; /* or NULL, to hold some of the training set out */
    bool is_trial; /* bmcc chose these samples, so they are not announced as the user's */
    uint64_t seed;
};

struct bm_recipe {
    enum bm_optimiser_id optimiser;
    enum bm_schedule_id schedule;
    double period; /* as a share of the steps, or 0 for the schedule's usual one */
    float learning_rate, weight_decay;
    struct bm_augmentation augmentation;
    int shards, shard_size; /* a batch is cut into shards, and a core takes one at a time */
    int64_t steps;
    uint64_t seed;
    struct bm_checkpoints checkpoints;
};

/* Sets the shards for a batch of at least `batch` samples. For 0 it chooses a batch that occupies
 * the cores, in shards of `usual_size`. */
enum { BM_SHARD_SIZE = 32 };
void bm_recipe_set_batch(struct bm_recipe *recipe, int batch, int usual_size);

/* The same, with shards that suit g. */
void bm_recipe_fit_batch(struct bm_recipe *recipe, int batch, const struct bm_graph *g);

/* Scales a learning rate that suits the smallest batch that bmcc chooses to the recipe's batch. */
float bm_recipe_scaled_rate(const struct bm_recipe *recipe, float rate);

/* How many steps it takes to see `samples` samples. */
int64_t bm_recipe_steps_for(const struct bm_recipe *recipe, int64_t samples);

/* Takes a whole recipe for Adam, over epochs of `samples`, and changes what the user asked for, all
 * but the epochs and the loss. The shards keep their size. */
void bm_recipe_follow(struct bm_recipe *recipe, const struct bm_train_options *options,
                      int samples);

/* The learning rate of a step, which counts from 0. */
float bm_recipe_rate(const struct bm_recipe *recipe, int64_t step);

/* It has the signature of bm_k_adam(). */
const struct bm_kernel *bm_recipe_kernel(const struct bm_recipe *recipe);

#endif
