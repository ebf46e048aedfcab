/* The shaped network is an ordinary float graph, so the ordinary trainer does the work. */
#include "rewrite/mlutnet.h"

#include "base/text.h"
#include "ops/integer/binary.h"
#include "passes/pipeline.h"
#include "passes/rebatch.h"
#include "train/measures.h"
#include "train/trainer.h"
#include "train/validation.h"

enum { TRIAL_SAMPLES = 30000 };
static const float TUNING_RATE = 0.03F; /* as a share of a tensor's size */
static const float BINARY_RATE = 0.012F;

/* A stranger's weights can be of any size, so each tensor moves in proportion to its own; a bias,
 * which may be 0, at least as fast as the weights before it. */
static void set_rates(const struct bm_weights *weights)
{
    BM_FOR_NODES (n, weights->source) {
        float size = 0;
        for (int i = 0; i < n->n_in; i++)
            if (weights->of[n->id][i])
                weights->of[n->id][i]->rate = size = fmaxf(size, bm_root_mean_square(n->in[i]));
    }
}

struct bm_graph *bm_mlutnet_tune(const struct bm_mlutnet_plan *plan,
                                 const struct bm_rewrite_options *options,
                                 const struct bm_lessons *lessons)
{
    struct bm_ctx *ctx = plan->source->ctx;
    struct bm_graph *g = bm_mlutnet_shape(ctx, plan);
    if (!g || !lessons)
        return g;
    struct bm_recipe recipe = {0};
    bm_recipe_fit_batch(&recipe, options->training.batch, g);
    bm_schedule_tuning(&recipe, options, lessons->samples->count, TUNING_RATE, 1);
    g = bm_rebatch(ctx, g, recipe.shard_size);
    const struct bm_node *logits = g ? bm_logits(g) : NULL;
    if (!logits)
        return NULL;
    struct bm_weights weights = bm_weights_new(ctx, g);
    set_rates(&weights);
    struct bm_trainer trainer = bm_trainer_new(ctx, &recipe, lessons, "tuning");
    struct bm_network net = bm_network_new(ctx, g, true);
    if (!bm_trainer_run(&trainer, &net, bm_network_copy_all(&net, &weights)[logits->id],
                        recipe.steps))
        return NULL;
    return bm_weights_freeze(ctx, &weights);
}

/* Signs flip only when their weights cross 0, so a binary network needs larger steps than others.
 */
static struct bm_graph *train_shaped(struct bm_ctx *ctx, const struct bm_mlutnet_plan *plan,
                                     struct bm_train_options options)
{
    struct bm_graph *g = bm_mlutnet_shape(ctx, plan);
    if (!g)
        return NULL;
    struct bm_recipe recipe = {0};
    bm_recipe_fit_batch(&recipe, options.batch, g);
    for (int i = 0; i < plan->n_layers; i++)
        if (plan->layers[i].binary && options.learning_rate == 0 && options.optimiser <= BM_ADAM)
            options.learning_rate = bm_recipe_scaled_rate(&recipe, BINARY_RATE);
    return bm_train(g, &options);
}

/* The validation accuracy after a short training. False after an error. */
static bool try_briefly(const struct bm_mlutnet_plan *plan, const struct bm_train_options *brief,
                        double *percent)
{
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_graph *g = train_shaped(scratch, plan, *brief);
    bool ok = g && bm_simplify(g) && bm_accuracy(scratch, g, brief->val, percent);
    bm_ctx_close(scratch, plan->source->ctx);
    return ok;
}

/* With no original to compare with, one bit is compared with eight. */
static bool choose_input_bits(struct bm_mlutnet_plan *plan,
                              const struct bm_rewrite_options *options)
{
    struct bm_ctx *ctx = plan->source->ctx;
    const struct bm_train_options *train = options->train;
    struct bm_split split;
    if (!bm_split_for_training(bm_graph_clone(ctx, plan->source), train, &split))
        return false;
    if (split.choose.count == 0 || !bm_scores_by_label(plan->source, &split.choose, train->loss))
        return true;
    struct bm_samples shuffled = bm_samples_shuffled(ctx, &split.train, train->seed);
    struct bm_dataset few = {.train = bm_samples_slice(&shuffled, 0, TRIAL_SAMPLES)};
    struct bm_train_options brief = {.epochs = 1,
                                     .loss = train->loss,
                                     .data = &few,
                                     .val = &split.choose,
                                     .is_trial = true,
                                     .seed = train->seed};
    struct bm_mlutnet_plan wide = *plan;
    wide.input_bits = 8;
    double one = 0, eight = 0;
    bm_say("trying inputs of 1 bit, then of 8, on %s samples", bm_thousands(ctx, few.train.count));
    if (!try_briefly(plan, &brief, &one) || !try_briefly(&wide, &brief, &eight))
        return false;
    if (eight - one > options->max_drop)
        *plan = wide;
    bm_say("1-bit inputs cost %.2f points, against --max-drop %g: taking %d; --input-bits chooses",
           eight - one, options->max_drop, plan->input_bits);
    return true;
}

struct bm_graph *bm_mlutnet_train(struct bm_mlutnet_plan *plan,
                                  const struct bm_rewrite_options *options)
{
    if (bm_mlutnet_may_widen_input(plan) && !choose_input_bits(plan, options))
        return NULL;
    return train_shaped(plan->source->ctx, plan, *options->train);
}

/* Layers that came with groups, such as depthwise ones, are not split. */
static bool is_split(const struct bm_mlutnet_plan *plan, const struct bm_node *layer,
                     int64_t groups)
{
    for (const struct bm_mlutnet_layer *l = plan->layers; l < plan->layers + plan->n_layers; l++)
        if (l->parts == groups && g_strcmp0(l->node->loc.node, layer->loc.node) == 0)
            return true;
    return false;
}

const char *bm_mlutnet_describe(const struct bm_mlutnet_plan *plan, const struct bm_node *layer)
{
    if (!plan->source)
        return NULL;
    long long groups = ((const struct bm_conv *)layer->attrs)->groups;
    GString *text = bm_string(plan->source->ctx);
    if (is_split(plan, layer, groups))
        g_string_append_printf(text, "%lld sub-layer%s of %lld x %lld", groups,
                               groups == 1 ? "" : "s", (long long)bm_fan_in(layer),
                               bm_channels_of(layer) / groups);
    const struct bm_node *x =
        layer->in[0]->op == &bm_op_connect ? layer->in[0]->in[0] : layer->in[0];
    if (bm_is_binary(layer))
        g_string_append_printf(text, "%sbinary, on %d-bit inputs", text->len ? ", " : "",
                               (int)x->type.word.bits);
    return text->len ? text->str : NULL;
}
