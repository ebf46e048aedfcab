/* The recipe. All layers change at once, under one learning-rate schedule, while the whole network
 * is distilled from the original:
 *
 *  1. Annealing. Each branch is the p-norm of its products. At p = 1 that is their sum, and as p
 *     rises it nears their maximum, while every weight still has a gradient. Branches shorten as it
 *     goes, and batch norm makes up for what they lose in size.
 *  2. The maximum itself.
 *  3. Batch norm folded away, and every number rounded as the integer model rounds it. */
#include "rewrite/bm_tune.h"

#include "train/trainer.h"

enum { DEFAULT_SAMPLES = 300000, MIN_EPOCHS = 3, MAX_EPOCHS = 50 };
static const float LEARNING_RATE = 0.08F; /* in octaves, for a log weight */

struct stretch {
    double until;   /* as a share of the steps */
    float from, to; /* p, or 0 for the maximum */
    float length;   /* of the branches, as a multiple of their last */
};

static const struct stretch normalised_stretches[] = {
    {0.08, 1, 1.4F, 3}, {0.16, 1.4F, 2, 2}, {0.26, 2, 3, 1.4F}, {0.48, 3, 8, 1}, {0.65, 0, 0, 1},
};
static const struct stretch rounded_stretch = {1, 0, 0, 1};

static int length_in(const struct stretch *stretch, const struct bm_layer *layer)
{
    return (int)lroundf(stretch->length * (float)layer->form.length);
}

/* A stranger's weights can be of any size, so each tensor moves in proportion to its own. */
static void set_rates(const struct bm_weights *weights, const struct bm_rewrite_plan *plan)
{
    BM_FOR_NODES (n, weights->source) {
        for (int i = 0; i < n->n_in; i++) {
            struct bm_parameter *p = weights->of[n->id][i];
            double squares = 0;
            int64_t count = p ? bm_type_count(&p->type) : 0;
            for (int64_t k = 0; k < count; k++)
                squares += (double)p->value[k] * p->value[k];
            if (count)
                p->rate = BM_LINEAR_RATE * (float)sqrt(squares / (double)count);
        }
    }
    /* The size that matters for a bias is that of the sums it is added to. */
    for (const struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++) {
        struct bm_parameter *bias = weights->of[c->node->id][2];
        int filters = bm_channels_of(c->node);
        bias->rate = 0;
        for (int f = 0; f < filters; f++)
            bias->rate += BM_LINEAR_RATE * c->seen.out[f].deviation / (float)filters;
    }
}

static void start_student(struct bm_student *student, const struct bm_rewrite_plan *plan,
                          bool to_tune)
{
    struct bm_ctx *ctx = plan->source->ctx;
    *student = (struct bm_student){
        .ctx = ctx,
        .weights = bm_weights_new(ctx, plan->source),
        .layer_at = BM_NEW(ctx, struct bm_layer *, (size_t)plan->source->n_ids),
        .layers = BM_NEW(ctx, struct bm_layer, (size_t)plan->n_layers),
    };
    set_rates(&student->weights, plan);
    for (const struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++) {
        if (!c->chosen)
            continue;
        struct bm_layer *layer = &student->layers[student->n_layers++];
        *layer = (struct bm_layer){.source = c->node, .form = c->form};
        student->layer_at[c->node->id] = layer;
        bm_layer_start(ctx, layer, &c->seen,
                       to_tune ? length_in(normalised_stretches, layer) : c->form.length, to_tune);
        if (to_tune)
            bm_layer_normalise(ctx, layer, &c->seen);
    }
}

static struct bm_recipe recipe_for(const struct bm_rewrite_options *options, int64_t samples)
{
    struct bm_recipe recipe = {.seed = options->seed};
    bm_recipe_set_batch(&recipe, 0);
    recipe.learning_rate = bm_recipe_scaled_rate(&recipe, LEARNING_RATE);
    int64_t usual = CLAMP(DEFAULT_SAMPLES, MIN_EPOCHS * samples, MAX_EPOCHS * samples);
    recipe.steps =
        bm_recipe_steps_for(&recipe, options->epochs ? options->epochs * samples : usual);
    bm_recipe_follow(&recipe, &options->training, (int)samples);
    return recipe;
}

static bool run_stretch(const struct bm_student *student, struct bm_trainer *trainer,
                        const struct bm_node *logits, const struct stretch *stretch)
{
    for (struct bm_layer *l = student->layers; l < student->layers + student->n_layers; l++)
        bm_layer_prune(student->ctx, l, length_in(stretch, l));
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_network net = bm_network_new(scratch, student->weights.source, true);
    struct bm_node **made = bm_student_build(student, &net, stretch->from, stretch->to);
    int64_t until = (int64_t)ceil(stretch->until * (double)trainer->recipe.steps);
    bool ok = bm_trainer_run(trainer, &net, made[logits->id], until);
    bm_ctx_close(scratch, student->ctx);
    return ok;
}

bool bm_tune(struct bm_student *student, const struct bm_rewrite_plan *plan,
             const struct bm_lessons *lessons, const struct bm_calibration *calibration)
{
    start_student(student, plan, lessons != NULL);
    if (student->n_layers == 0)
        return true;
    if (!lessons)
        return bm_student_round(student, calibration);

    const struct bm_node *logits = bm_logits(plan->source);
    if (!logits)
        return false;
    struct bm_recipe recipe = recipe_for(plan->options, lessons->samples->count);
    struct bm_trainer trainer = bm_trainer_new(student->ctx, &recipe, lessons, "tuning");
    for (size_t i = 0; i < G_N_ELEMENTS(normalised_stretches); i++)
        if (!run_stretch(student, &trainer, logits, &normalised_stretches[i]))
            return false;
    for (int i = 0; i < student->n_layers; i++)
        bm_layer_fold(&student->layers[i]);
    return bm_student_round(student, calibration) &&
           run_stretch(student, &trainer, logits, &rounded_stretch);
}
