/* `bmcc train`: epochs of gradient descent, each followed by a score on the validation samples. The
 * weights that are kept are the last ones, so that score chooses nothing. */
#include "train/train.h"

#include "base/text.h"
#include "frontend/frontend.h"
#include "passes/pipeline.h"
#include "passes/rebatch.h"
#include "train/measures.h"
#include "train/trainer.h"
#include "train/validation.h"

enum { DEFAULT_EPOCHS = 10 };
static const float FRESH_RATE = 4e-3F, TRAINED_RATE = 5e-4F, WEIGHT_DECAY = 0.05F;

struct course {
    const struct bm_train_options *options;
    struct bm_graph *source; /* for one shard of samples */
    struct bm_weights weights;
    struct bm_recipe recipe;
    int epochs;
    const struct bm_samples *validation; /* or NULL */
};

/* Simplifying copies the weights, so each epoch's score is found in a context of its own. */
static bool report_epoch(void *data, struct bm_trainer *trainer, int epoch)
{
    const struct course *course = data;
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_score score = {.text = ""};
    bool ok = true;
    if (course->validation) {
        struct bm_graph *g = bm_weights_freeze(scratch, &course->weights);
        ok = g && bm_simplify(g) &&
             bm_score(scratch, g, course->validation, course->options->loss, &score);
        bm_series_note(score.is_accuracy ? &trainer->curve.accuracy : &trainer->curve.squared_error,
                       trainer->step, trainer->recipe.steps, score.value);
    }
    if (ok)
        bm_say("epoch %d of %d: loss %.4g%s%s", epoch, course->epochs, trainer->loss,
               *score.text ? ", validation " : "", score.text);
    bm_ctx_close(scratch, course->source->ctx);
    return ok;
}

static bool start(struct course *course, struct bm_graph *g, const struct bm_train_options *options)
{
    *course =
        (struct course){options, .recipe = {.weight_decay = WEIGHT_DECAY, .seed = options->seed},
                        .epochs = options->epochs ? options->epochs : DEFAULT_EPOCHS};
    if (!bm_logits(g))
        return false;
    bm_recipe_fit_batch(&course->recipe, options->batch, g);
    if (!(course->source = bm_rebatch(g->ctx, g, course->recipe.shard_size)))
        return false;
    course->weights = bm_weights_new(g->ctx, course->source);
    return course->weights.count > 0 ||
           bm_error(g->ctx, BM_IN_FILE(g->file), "the model has no float weights to train");
}

static bool run_epochs(struct course *course, const struct bm_lessons *lessons)
{
    struct bm_graph *source = course->source;
    struct bm_recipe *recipe = &course->recipe;
    bool fresh = g_tree_lookup(source->metadata, BM_META_UNTRAINED);
    recipe->steps = course->epochs * bm_recipe_steps_for(recipe, lessons->samples->count);
    recipe->learning_rate = bm_recipe_scaled_rate(recipe, fresh ? FRESH_RATE : TRAINED_RATE);
    bm_recipe_follow(recipe, course->options, lessons->samples->count);

    struct bm_trainer trainer = bm_trainer_new(source->ctx, recipe, lessons, "training");
    trainer.after_epoch = report_epoch;
    trainer.data = course;
    struct bm_network net = bm_network_new(source->ctx, source, true);
    struct bm_node **made = bm_network_copy_all(&net, &course->weights);
    const struct bm_node *logits = bm_logits(source);
    return logits && bm_trainer_run(&trainer, &net, made[logits->id], recipe->steps);
}

static struct bm_graph *finish(const struct course *course, const struct bm_graph *g)
{
    g_tree_remove(course->source->metadata, BM_META_UNTRAINED);
    struct bm_graph *trained = bm_weights_freeze(g->ctx, &course->weights);
    trained = trained ? bm_rebatch(g->ctx, trained, g->inputs[0]->type.dim[0]) : NULL;
    return trained && bm_finish_stage(trained, "train") ? trained : NULL;
}

struct bm_graph *bm_train(struct bm_graph *g, const struct bm_train_options *options)
{
    struct bm_ctx *ctx = g->ctx;
    struct course course;
    struct bm_split split;
    struct bm_lessons lessons;
    if (!start(&course, g, options) || !bm_split_for_training(course.source, options, &split) ||
        !bm_lessons_from_data(ctx, course.source, &split.train, options, &lessons))
        return NULL;
    if (!options->is_trial) {
        bm_say("training on %s samples, in batches of %d, by %s",
               bm_thousands(ctx, split.train.count),
               course.recipe.shards * course.recipe.shard_size, bm_loss_names[lessons.loss - 1]);
        if (split.choose.count)
            bm_say("validating on %s samples: %s", bm_thousands(ctx, split.choose.count),
                   split.choose_text);
    }
    if (split.choose.count)
        course.validation = &split.choose;
    return run_epochs(&course, &lessons) ? finish(&course, g) : NULL;
}
