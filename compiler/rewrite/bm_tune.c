/* The recipes. In the default one all layers change at once, under one learning-rate schedule,
 * while the whole network is distilled from the original:
 *
 *  1. Annealing. Each branch is the p-norm of its products. At p = 1 that is their sum, and as p
 *     rises it nears their maximum, while every weight still has a gradient. Branches shorten as it
 *     goes, and batch norm makes up for what they lose in size.
 *  2. The maximum itself.
 *  3. Batch norm folded away, and every number rounded as the integer model rounds it.
 *
 * A deep network also learns from hints, and passes over 1 unless it has long branches.
 *
 * The paper's two recipes have only the maximum, and learn from labels. They too end with 3. */
#include "rewrite/bm_tune.h"

#include "base/random.h"
#include "rewrite/bm_hints.h"
#include "rewrite/bm_prune.h"
#include "rewrite/layer_names.h"
#include "train/trainer.h"

enum { DEFAULT_SAMPLES = 300000, MIN_EPOCHS = 3, MAX_EPOCHS = 50 };
enum { LONG_BRANCH = 8 };                 /* weights */
static const float LEARNING_RATE = 0.08F; /* in octaves, for a log weight */
/* Long branches have further to go, and cannot come as near the original's inside. */
static const float LONG_BRANCH_RATE = 0.12F;
static const float HINT_WEIGHT = 100, LONG_BRANCH_HINT_WEIGHT = 10, HINT_FALL = 0.25F;
/* A mask's loss is a mean over pixels that are nearly all plain, and hints would drown it. */
static const float MASK_HINT_SHARE = 0.01F;
static const double RETUNING = 0.25; /* of the steps that a plan is first tuned for */

struct stretch {
    double until;   /* as a share of the steps; 0 ends a list */
    float from, to; /* p, or 0 for the maximum */
    float length;   /* of the branches, as a multiple of their last */
};

/* Where a list ends before the steps do, the student is rounded for the rest. */
static const struct stretch annealing[] = {
    {0.08, 1, 1.4F, 3}, {0.16, 1.4F, 2, 2}, {0.26, 2, 3, 1.4F},
    {0.48, 3, 8, 1},    {0.65, 0, 0, 1},    {.until = 0},
};
static const struct stretch healing[] = {{0.45, 2, 8, 1}, {0.65, 0, 0, 1}, {.until = 0}};
static const struct stretch maxima[] = {{0.65, 0, 0, 1}, {.until = 0}};
static const struct stretch deep_maxima[] = {{0.8, 0, 0, 1}, {.until = 0}};
static const struct stretch deep_annealing[] = {
    {0.1, 1, 2, 2}, {0.25, 2, 3, 1.4F}, {0.7, 3, 10, 1}, {0.85, 0, 0, 1}, {.until = 0},
};
static const struct stretch only_maxima[] = {{1, 0, 0, 1}, {.until = 0}};

struct tuning {
    struct bm_student *student;
    const struct bm_rewrite_plan *plan;
    const struct bm_lessons *lessons;
    const struct bm_calibration *calibration;
};

static int length_in(const struct stretch *stretch, const struct bm_form *form)
{
    return (int)lroundf(stretch->length * (float)form->length);
}

static float size_of(const struct bm_parameter *p)
{
    double squares = 0;
    int64_t count = bm_type_count(&p->type);
    for (int64_t k = 0; k < count; k++)
        squares += (double)p->value[k] * p->value[k];
    return (float)sqrt(squares / (double)MAX(count, 1));
}

/* A stranger's weights can be of any size, so each tensor moves in proportion to its own. */
static void set_rates(const struct bm_weights *weights, const struct bm_rewrite_plan *plan)
{
    BM_FOR_NODES (n, weights->source)
        for (int i = 0; i < n->n_in; i++)
            if (weights->of[n->id][i])
                weights->of[n->id][i]->rate = BM_LINEAR_RATE * size_of(weights->of[n->id][i]);
    /* The size that matters for a bias is that of the sums it is added to. */
    for (const struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++) {
        struct bm_parameter *bias = weights->of[c->node->id][2];
        int filters = bm_channels_of(c->node);
        bias->rate = 0;
        for (int f = 0; f < filters; f++)
            bias->rate += BM_LINEAR_RATE * c->seen.out[f].deviation / (float)filters;
    }
}

/* Every layer is ordinary at first. */
static void start_student(struct bm_student *student, const struct bm_rewrite_plan *plan)
{
    *student = bm_student_new(plan->source->ctx, plan->source, plan->n_layers);
    set_rates(&student->weights, plan);
}

/* From the weights that the ordinary layer has now. */
static struct bm_layer *convert(const struct tuning *t, const struct bm_candidate *c,
                                const struct bm_observation *seen, int length)
{
    struct bm_student *student = t->student;
    struct bm_parameter *const *ordinary = student->weights.of[c->node->id];
    struct bm_layer *layer = &student->layers[student->n_layers++];
    *layer = (struct bm_layer){.source = c->node, .form = c->form, .octave = BM_OCTAVE};
    /* Neighbouring pixels differ by less than the usual step, and deep networks look that closely.
     */
    if (t->plan->deep && c == t->plan->layers)
        layer->octave = BM_FINE_OCTAVE;
    student->layer_at[c->node->id] = layer;
    bm_layer_start(student->ctx, layer, ordinary[1]->value, ordinary[2]->value, seen, c->covariance,
                   length, t->lessons != NULL);
    return layer;
}

/* The same, in a student that is no longer the original. False after an error. */
static bool convert_as_it_stands(const struct tuning *t, const struct bm_candidate *c,
                                 bool normalised)
{
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_observation seen = {c->node, .n_patches = BM_PATCH_BLOCK};
    bool ok = bm_student_observe(scratch, t->student, t->calibration, 1, &seen);
    struct bm_layer *layer = ok ? convert(t, c, &seen, c->form.length) : NULL;
    if (layer && normalised)
        bm_layer_normalise(t->student->ctx, layer, &seen);
    bm_ctx_close(scratch, t->student->ctx);
    return ok;
}

void bm_schedule_tuning(struct bm_recipe *recipe, const struct bm_rewrite_options *options,
                        int samples, float rate, double share)
{
    int64_t epoch = samples, usual = CLAMP(DEFAULT_SAMPLES, MIN_EPOCHS * epoch, MAX_EPOCHS * epoch);
    int64_t whole = options->epochs ? options->epochs * epoch : usual;
    recipe->seed = options->seed;
    recipe->learning_rate = bm_recipe_scaled_rate(recipe, rate);
    recipe->steps = bm_recipe_steps_for(recipe, (int64_t)ceil(share * (double)whole));
    bm_recipe_follow(recipe, &options->training, samples);
}

/* Convs need only half the usual time, unless a plan has failed or their branches are limited. An
 * fc layer's weights each learn from one position of a sample, and need all of it. */
static bool is_quick(const struct bm_rewrite_plan *plan)
{
    for (const struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++)
        if (c->chosen && (!bm_is_conv(c->node) || c->most_branches))
            return false;
    return plan->generosity == 0 && !plan->options->epochs && !plan->deep;
}

/* A deep network's short branches start as near their sums as annealing would bring them. */
static bool is_deep_and_long(const struct bm_rewrite_plan *plan)
{
    for (const struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++)
        if (plan->deep && c->chosen && (c->form.length == 0 || c->form.length >= LONG_BRANCH))
            return true;
    return false;
}

static struct bm_recipe recipe_for(const struct tuning *t, double share)
{
    if (is_quick(t->plan))
        share /= 2;
    struct bm_recipe recipe = {0};
    bm_recipe_set_batch(&recipe, 0, (int)t->plan->source->inputs[0]->type.dim[0]);
    bm_schedule_tuning(&recipe, t->plan->options, t->lessons->samples->count,
                       is_deep_and_long(t->plan) ? LONG_BRANCH_RATE : LEARNING_RATE, share);
    return recipe;
}

/* The weight of the hints, once this share of the steps is done. */
static float hint_weight(const struct tuning *t, double done)
{
    bool is_mask = t->lessons->loss == BM_BINARY_CROSS_ENTROPY &&
                   bm_type_span(&t->lessons->head.output, 2, t->lessons->head.output.rank) > 1;
    return (is_deep_and_long(t->plan) ? LONG_BRANCH_HINT_WEIGHT : HINT_WEIGHT) *
           (is_mask ? MASK_HINT_SHARE : 1) * powf(HINT_FALL, (float)done);
}

static bool run_stretch(const struct tuning *t, struct bm_trainer *trainer,
                        const struct stretch *stretch)
{
    const struct bm_student *student = t->student;
    const struct bm_node *logits = bm_logits(student->weights.source);
    if (!logits)
        return false;
    for (struct bm_layer *l = student->layers; l < student->layers + student->n_layers; l++)
        bm_layer_prune(student->ctx, l, l->form.branches, length_in(stretch, &l->form));
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_network net = bm_network_new(scratch, student->weights.source, true);
    struct bm_built built = bm_student_build(student, &net, stretch->from, stretch->to);
    double done = (double)trainer->step / (double)trainer->recipe.steps;
    bool ok =
        !t->plan->deep || !t->lessons->teacher ||
        bm_add_hints(&net, student, &built,
                     bm_network_ramp(&net, hint_weight(t, done), hint_weight(t, stretch->until)));
    int64_t until = (int64_t)ceil(stretch->until * (double)trainer->recipe.steps);
    ok = ok && bm_trainer_run(trainer, &net, built.made[logits->id], until);
    bm_ctx_close(scratch, student->ctx);
    return ok;
}

/* Follows one learning-rate schedule to its end. `task` names it in the progress display. */
static bool run(const struct tuning *t, struct bm_recipe recipe, const struct stretch *stretches,
                const char *task)
{
    const struct bm_student *student = t->student;
    struct bm_trainer trainer = bm_trainer_new(student->ctx, &recipe, t->lessons, task);
    for (; stretches->until > 0; stretches++)
        if (!run_stretch(t, &trainer, stretches))
            return false;
    if (stretches[-1].until == 1)
        return true;
    for (struct bm_layer *l = student->layers; l < student->layers + student->n_layers; l++)
        if (l->stage == BM_NORMALISED)
            bm_layer_fold(l);
    return bm_student_round(student, t->calibration) && run_stretch(t, &trainer, only_maxima);
}

static bool anneal(const struct tuning *t)
{
    const struct stretch *stretches = annealing;
    if (t->plan->deep)
        stretches = is_deep_and_long(t->plan) ? deep_annealing : deep_maxima;
    for (const struct bm_candidate *c = t->plan->layers; c < t->plan->layers + t->plan->n_layers;
         c++)
        if (c->chosen)
            bm_layer_normalise(t->student->ctx,
                               convert(t, c, &c->seen, length_in(stretches, &c->form)), &c->seen);
    return run(t, recipe_for(t, 1), stretches, "tuning");
}

/* The paper's Algorithm 1: convert one layer, first to last, and fine-tune the whole network. */
static bool go_layer_by_layer(const struct tuning *t)
{
    int count = bm_plan_count_chosen(t->plan);
    for (const struct bm_candidate *c = t->plan->layers; t->student->n_layers < count; c++) {
        if (!c->chosen)
            continue;
        if (!convert_as_it_stands(t, c, false))
            return false;
        int done = t->student->n_layers;
        struct bm_recipe recipe = recipe_for(t, 1.0 / count);
        recipe.seed += (uint64_t)done;
        if (!run(t, recipe, done < count ? only_maxima : maxima,
                 bm_format(t->student->ctx, "layer %d of %d", done, count)))
            return false;
    }
    return true;
}

/* Of every layer, only the size of its weights survives, since that suits its inputs. */
static bool start_from_scratch(const struct tuning *t)
{
    const struct bm_candidate *end = t->plan->layers + t->plan->n_layers;
    struct bm_random random = {t->plan->options->seed};
    for (const struct bm_candidate *c = t->plan->layers; c < end; c++) {
        struct bm_parameter *const *ordinary = t->student->weights.of[c->node->id];
        float size = size_of(ordinary[1]);
        for (int64_t i = 0, count = bm_type_count(&ordinary[1]->type); i < count; i++)
            ordinary[1]->value[i] = size * bm_random_normal(&random);
        memset(ordinary[2]->value, 0, bm_type_bytes(&ordinary[2]->type));
    }
    for (const struct bm_candidate *c = t->plan->layers; c < end; c++)
        if (c->chosen && !convert_as_it_stands(t, c, true))
            return false;
    return run(t, recipe_for(t, 1), maxima, "training");
}

bool bm_tune(struct bm_student *student, const struct bm_rewrite_plan *plan,
             const struct bm_lessons *lessons, const struct bm_calibration *calibration)
{
    const struct tuning t = {student, plan, lessons, calibration};
    start_student(student, plan);
    if (lessons && plan->options->method == BM_FROM_SCRATCH)
        return start_from_scratch(&t);
    if (bm_plan_count_chosen(plan) == 0)
        return true;
    if (lessons)
        return plan->options->method == BM_LAYERWISE ? go_layer_by_layer(&t) : anneal(&t);
    for (const struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++)
        if (c->chosen)
            convert(&t, c, &c->seen, c->form.length);
    return bm_student_round(student, calibration);
}

/* Batch norm comes back, to give each filter the mean and deviation that it had before the cut. */
static bool cut_to_plan(const struct tuning *t)
{
    const struct bm_student *student = t->student;
    for (int i = 0; i < student->n_layers; i++)
        student->layers[i].stage = BM_PLAIN;
    BM_FOR_NODES (n, student->weights.source)
        student->format_at[n->id] = NULL;
    struct bm_ctx *scratch = bm_ctx_new();
    const struct bm_observation *seen = bm_student_observe_bm(scratch, student, t->calibration);
    for (int i = 0; seen && i < t->plan->n_layers; i++) {
        const struct bm_candidate *c = &t->plan->layers[i];
        struct bm_layer *layer = student->layer_at[c->node->id];
        if (!layer)
            continue;
        bm_layer_prune(student->ctx, layer, c->form.branches, c->form.length);
        layer->form = c->form;
        bm_layer_normalise(student->ctx, layer, &seen[layer - student->layers]);
    }
    bm_ctx_close(scratch, student->ctx);
    return seen != NULL;
}

bool bm_retune(struct bm_student *student, const struct bm_rewrite_plan *plan,
               const struct bm_lessons *lessons, const struct bm_calibration *calibration)
{
    const struct tuning t = {student, plan, lessons, calibration};
    struct bm_recipe recipe = recipe_for(&t, RETUNING);
    recipe.seed += (uint64_t)plan->shrinkings;
    return cut_to_plan(&t) && run(&t, recipe, plan->deep ? deep_maxima : healing, "tuning");
}
