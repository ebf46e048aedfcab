/* The loop round the steps: dealing samples, following the schedule, and keeping checkpoints. */
#include "train/trainer.h"

#include "base/text.h"
#include "exec/program.h"
#include "train/step.h"

struct bm_trainer bm_trainer_new(struct bm_ctx *ctx, const struct bm_recipe *recipe,
                                 const struct bm_lessons *lessons, const char *task)
{
    int count = lessons->samples->count;
    assert(count > 0);
    struct bm_trainer trainer = {
        .recipe = *recipe,
        .lessons = lessons,
        .random = {recipe->seed},
        .order = BM_NEW(ctx, int32_t, (size_t)count),
        .progress = bm_progress_start(task, recipe->steps),
    };
    for (int i = 0; i < count; i++)
        trainer.order[i] = i;
    return trainer;
}

/* Shuffles as it goes: each epoch takes every sample once. */
static int32_t next_sample(struct bm_trainer *t)
{
    t->taken %= t->lessons->samples->count;
    uint32_t other = bm_random_below(&t->random, (uint32_t)(t->lessons->samples->count - t->taken));
    int32_t *next = &t->order[t->taken++], sample = next[other];
    next[other] = *next;
    return *next = sample;
}

static void depend_on_recipe(struct bm_checkpoint *c, const struct bm_recipe *r, int64_t until)
{
    const struct bm_augmentation *a = &r->augmentation;
    double facts[] = {r->optimiser,     r->schedule, r->period,        r->learning_rate,
                      r->weight_decay,  a->shift,    a->flip,          a->noise,
                      a->contrast,      r->shards,   (double)r->steps, (double)until,
                      bm_host_isa()->id};
    bm_checkpoint_depend(c, facts, sizeof facts);
}

static void keep_binding(struct bm_checkpoint *c, const struct bm_binding *b)
{
    struct bm_parameter *p = b->parameter;
    float facts[] = {(float)b->role, b->from, b->to, p ? p->rate : 0, (float)(p && p->decays)};
    bm_checkpoint_depend(c, facts, sizeof facts);
    if (!p)
        return;
    bm_checkpoint_keep(c, &p->steps, sizeof p->steps);
    bm_checkpoint_keep(c, p->value, bm_type_bytes(&p->type));
    bm_checkpoint_keep(c, p->mean, bm_type_bytes(&p->type));
    bm_checkpoint_keep(c, p->square, bm_type_bytes(&p->type));
}

/* The network's graph is a whole step by now. */
static struct bm_checkpoint *checkpoint_for(struct bm_ctx *ctx, struct bm_trainer *t,
                                            const struct bm_network *net, int64_t until)
{
    struct bm_checkpoint *c = bm_checkpoint_new(ctx, &t->recipe.checkpoints);
    depend_on_recipe(c, &t->recipe, until);
    bm_checkpoint_depend_on_lessons(c, t->lessons);
    bm_checkpoint_depend_on_graph(c, net->graph);
    bm_checkpoint_keep(c, &t->step, sizeof t->step);
    bm_checkpoint_keep(c, &t->loss, sizeof t->loss);
    bm_checkpoint_keep(c, &t->curve, sizeof t->curve);
    bm_checkpoint_keep(c, &t->random, sizeof t->random);
    bm_checkpoint_keep(c, &t->taken, sizeof t->taken);
    bm_checkpoint_keep(c, t->order, (size_t)t->lessons->samples->count * sizeof *t->order);
    for (guint i = 0; i < net->bindings->len; i++)
        keep_binding(c, &g_array_index(net->bindings, struct bm_binding, i));
    return c;
}

/* A checkpoint is a file like any other, so what indexes or counts is checked. */
static bool is_possible(const struct bm_trainer *t, const struct bm_network *net, int64_t first,
                        int64_t until)
{
    int count = t->lessons->samples->count;
    bool possible = t->step >= first && t->step <= until && t->taken >= 0 && t->taken <= count;
    for (int i = 0; i < count; i++)
        possible = possible && t->order[i] >= 0 && t->order[i] < count;
    for (guint i = 0; i < net->bindings->len; i++) {
        const struct bm_parameter *p = g_array_index(net->bindings, struct bm_binding, i).parameter;
        possible = possible && (!p || (p->steps >= 0 && p->steps <= INT32_MAX - (until - t->step)));
    }
    return possible;
}

static bool resume(struct bm_trainer *t, const struct bm_network *net, struct bm_checkpoint *c,
                   int64_t until)
{
    struct bm_ctx *ctx = net->graph->ctx;
    int64_t first = t->step;
    if (!bm_checkpoint_restore(c))
        return true;
    if (!is_possible(t, net, first, until))
        return bm_error(ctx, BM_IN_FILE(t->recipe.checkpoints.folder),
                        "a checkpoint here is not valid; remove the folder to start again");
    bm_say("%s: resuming from a checkpoint, at step %s of %s", t->progress.task,
           bm_thousands(ctx, t->step), bm_thousands(ctx, t->recipe.steps));
    bm_progress_skip(&t->progress, t->step - first);
    return true;
}

static bool take_step(struct bm_trainer *t, struct bm_step *step, int32_t *picks, float along)
{
    for (int i = 0; i < t->recipe.shards * t->recipe.shard_size; i++)
        picks[i] = next_sample(t);
    struct bm_batch batch = {picks, bm_random_bits(&t->random), bm_recipe_rate(&t->recipe, t->step),
                             along};
    double loss = bm_step_take(step, &batch);
    t->step++;
    t->loss += (loss - t->loss) / (double)MIN(t->step, BM_AVERAGED_STEPS);
    bm_series_note(&t->curve.loss, t->step, t->recipe.steps, t->loss);
    bm_progress_show(&t->progress, t->step, t->loss);
    return isfinite(t->loss);
}

static bool report_epoch(struct bm_trainer *t)
{
    int64_t steps = bm_recipe_steps_for(&t->recipe, t->lessons->samples->count);
    if (!t->after_epoch || t->step % steps)
        return true;
    bm_progress_clear(&t->progress);
    return t->after_epoch(t->data, t, (int)(t->step / steps));
}

static bool run(struct bm_ctx *scratch, struct bm_trainer *t, struct bm_network *net,
                struct bm_node *logits, int64_t until)
{
    struct bm_graph *g = net->graph;
    int64_t first = t->step;
    struct bm_step *step = bm_step_new(scratch, &t->recipe, t->lessons, net, logits);
    struct bm_checkpoint *checkpoint = step ? checkpoint_for(scratch, t, net, until) : NULL;
    if (!step || !resume(t, net, checkpoint, until))
        return false;
    int32_t *picks =
        bm_alloc(scratch, (size_t)t->recipe.shards, (size_t)t->recipe.shard_size * sizeof *picks);
    while (t->step < until) {
        if (!take_step(t, step, picks, (float)(t->step - first) / (float)(until - first))) {
            bm_error(g->ctx, BM_IN_FILE(g->file),
                     "training diverged: the loss is no longer finite");
            return bm_note(g->ctx, "check the preprocessing, or try a lower learning rate");
        }
        if (!report_epoch(t))
            return false;
        bm_checkpoint_save(checkpoint, t->step == until);
    }
    return true;
}

bool bm_trainer_run(struct bm_trainer *trainer, struct bm_network *net, struct bm_node *logits,
                    int64_t until)
{
    struct bm_ctx *scratch = bm_ctx_new();
    bool ok = logits && run(scratch, trainer, net, logits, until);
    bm_progress_clear(&trainer->progress);
    bm_curve_store(trainer, net->like);
    bm_ctx_free(scratch);
    return ok;
}
