/* Curves as metadata. What a model brought with it is kept, if it is a JSON array. */
#include "train/curve.h"

#include <jansson.h>

#include "train/judge.h"
#include "train/trainer.h"

void bm_series_note(struct bm_series *series, int64_t step, int64_t steps, double value)
{
    int64_t part = (MIN(step, steps) * BM_CURVE_POINTS - 1) / steps;
    series->step[part] = step;
    series->value[part] = value;
}

/* False if it has no points. */
static bool add_series(json_t *run, const char *key, const struct bm_series *series)
{
    json_auto_t *points = json_array();
    for (int i = 0; i < BM_CURVE_POINTS; i++)
        if (series->step[i] > 0 && isfinite(series->value[i]))
            json_array_append_new(points,
                                  json_pack("[If]", (json_int_t)series->step[i], series->value[i]));
    return json_array_size(points) && json_object_set(run, key, points) == 0;
}

static json_t *describe_run(const struct bm_trainer *t)
{
    double epoch = (double)bm_recipe_steps_for(&t->recipe, t->lessons->samples->count);
    json_t *run = json_pack("{ss sI sf}", "task", t->progress.task, "steps",
                            (json_int_t)t->recipe.steps, "epochs", (double)t->recipe.steps / epoch);
    add_series(run, "loss", &t->curve.loss);
    if (add_series(run, "validation", &t->curve.accuracy))
        json_object_set_new(run, "measure", json_string("accuracy"));
    else if (add_series(run, "validation", &t->curve.squared_error))
        json_object_set_new(run, "measure", json_string("mean squared error"));
    return run;
}

static void store(const struct bm_graph *g, const char *key, const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(6));
    if (text)
        g_tree_insert(g->metadata, (void *)key, bm_own(g->ctx, text, free));
}

void bm_curve_store(struct bm_trainer *trainer, const struct bm_graph *g)
{
    const char *text = g_tree_lookup(g->metadata, BM_META_CURVES);
    json_auto_t *found = text ? json_loads(text, 0, NULL) : NULL;
    json_auto_t *runs = json_is_array(found) ? json_incref(found) : json_array();
    if (trainer->curve.place > 0)
        json_array_remove(runs, (size_t)trainer->curve.place - 1);
    json_array_append_new(runs, describe_run(trainer));
    trainer->curve.place = (int64_t)json_array_size(runs);
    store(g, BM_META_CURVES, runs);
}

void bm_store_rewrite_score(const struct bm_graph *g, const struct bm_judge *judge, double after)
{
    json_auto_t *score = json_pack("{ss si sf sf}", "measure", judge->name, "samples",
                                   judge->samples->count, "before", judge->before, "after", after);
    store(g, BM_META_REWRITE, score);
}
