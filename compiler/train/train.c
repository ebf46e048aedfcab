/* `bmcc train`: epochs of gradient descent, each followed by a score on the validation samples. The
 * weights that are kept are the last ones, so that score chooses nothing. */
#include "train/train.h"

#include "base/text.h"
#include "frontend/frontend.h"
#include "passes/pipeline.h"
#include "passes/rebatch.h"
#include "train/predict.h"
#include "train/trainer.h"
#include "train/validation.h"

enum { DEFAULT_EPOCHS = 10 };
static const float FRESH_RATE = 4e-3F, TRAINED_RATE = 5e-4F, WEIGHT_DECAY = 0.05F;

/* Returns the counterparts of the source's nodes, by id. */
static struct bm_node **copy_nodes(struct bm_network *net, const struct bm_weights *weights)
{
    const struct bm_graph *source = weights->source;
    struct bm_node **made = bm_network_inputs(net, source);
    BM_FOR_NODES (n, source)
        if (!made[n->id])
            made[n->id] = bm_network_copy(net, weights, n, made);
    return made;
}

static struct bm_graph *frozen(struct bm_ctx *ctx, const struct bm_weights *weights)
{
    struct bm_network net = bm_network_new(ctx, weights->source, false);
    return bm_network_finish(&net, weights->source, copy_nodes(&net, weights));
}

/* Simplifying copies the weights, so each epoch's score is found in a context of its own. */
static bool score(struct bm_ctx *ctx, const struct bm_weights *weights,
                  const struct bm_samples *samples, double *percent)
{
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_graph *g = frozen(scratch, weights);
    bool ok = g && bm_simplify(g) && bm_accuracy(scratch, g, samples, percent);
    bm_ctx_close(scratch, ctx);
    return ok;
}

static bool run_epochs(struct bm_graph *source, const struct bm_weights *weights,
                       const struct bm_recipe *recipe, const struct bm_split *split, int epochs)
{
    struct bm_ctx *ctx = source->ctx;
    const struct bm_node *logits = bm_logits(source);
    if (!logits)
        return false;
    bm_say("training on %s samples, in batches of %d", bm_thousands(ctx, split->train.count),
           recipe->shards * recipe->shard_size);
    if (split->choose.count)
        bm_say("validating on %s samples: %s", bm_thousands(ctx, split->choose.count),
               split->choose_text);
    struct bm_trainer trainer = bm_trainer_new(ctx, recipe, &split->train, NULL, "training");
    for (int epoch = 1; epoch <= epochs; epoch++) {
        struct bm_network net = bm_network_new(ctx, source, true);
        struct bm_node **made = copy_nodes(&net, weights);
        double percent = 0;
        if (!bm_trainer_run(&trainer, &net, made[logits->id], recipe->steps / epochs * epoch) ||
            (split->choose.count && !score(ctx, weights, &split->choose, &percent)))
            return false;
        bm_say("epoch %d of %d: loss %.4f%s", epoch, epochs, trainer.loss,
               split->choose.count ? bm_format(ctx, ", validation %.2f%%", percent) : "");
    }
    return true;
}

struct bm_graph *bm_train(struct bm_graph *g, const struct bm_train_options *options)
{
    struct bm_recipe recipe = {.weight_decay = WEIGHT_DECAY, .seed = options->seed};
    bm_recipe_set_batch(&recipe, options->batch);
    struct bm_graph *source = bm_rebatch(g->ctx, g, recipe.shard_size);
    struct bm_split split;
    if (!source ||
        !bm_split_for_training(source, options->data, options->val, options->seed, &split))
        return NULL;
    struct bm_weights weights = bm_weights_new(g->ctx, source);
    if (weights.count == 0) {
        bm_error(g->ctx, BM_IN_FILE(g->file), "the model has no float weights to train");
        return NULL;
    }

    int epochs = options->epochs ? options->epochs : DEFAULT_EPOCHS;
    float usual_rate = g_tree_lookup(g->metadata, BM_META_UNTRAINED) ? FRESH_RATE : TRAINED_RATE;
    recipe.steps = epochs * bm_recipe_steps_for(&recipe, split.train.count);
    recipe.learning_rate = options->learning_rate > 0 ? options->learning_rate
                                                      : bm_recipe_scaled_rate(&recipe, usual_rate);
    if (!run_epochs(source, &weights, &recipe, &split, epochs))
        return NULL;

    g_tree_remove(source->metadata, BM_META_UNTRAINED);
    struct bm_graph *trained = frozen(g->ctx, &weights);
    trained = trained ? bm_rebatch(g->ctx, trained, g->inputs[0]->type.dim[0]) : NULL;
    return trained && bm_finish_stage(trained, "train") ? trained : NULL;
}
