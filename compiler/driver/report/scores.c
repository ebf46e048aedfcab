/* How good the model is: what it recorded as it was made, and what it scores on --data. */
#include "driver/report/fields.h"
#include "driver/report/report.h"
#include "train/confusion.h"
#include "train/curve.h"
#include "train/measures.h"
#include "train/validation.h"

/* Metadata may hold anything, so what shows it takes nothing inside it on trust. */
static void add_recorded(struct bm_report *r, const char *path, const char *key, json_type type)
{
    const char *text = g_tree_lookup(r->model->graph->metadata, key);
    json_auto_t *value = text ? json_loads(text, 0, NULL) : NULL;
    if (value && json_typeof(value) == type)
        bm_set_field(r->json, path, json_incref(value));
}

static json_t *matrix_of(const struct bm_confusion *confusion)
{
    json_t *matrix = json_array();
    for (int c = 0; c < confusion->classes; c++) {
        json_t *row = json_array();
        for (int k = 0; k < confusion->classes; k++)
            json_array_append_new(row, json_integer(confusion->of[c].taken_for[k]));
        json_array_append_new(matrix, row);
    }
    return matrix;
}

/* NULL after an error. */
static json_t *measure(const struct bm_report *r, const struct bm_samples *samples)
{
    const struct bm_options *o = r->options;
    const struct bm_graph *g = r->model->graph;
    struct bm_score score;
    struct bm_confusion confusion;
    if (!bm_scores_by_label(g, samples, o->train.loss))
        return bm_score(o->ctx, g, samples, o->train.loss, &score)
                   ? json_pack("{ss si so*}", "measure", "mean squared error", "samples",
                               samples->count, "value", json_real(score.value))
                   : NULL;
    if (!bm_measure_confusion(o->ctx, g, samples, &confusion))
        return NULL;
    return json_pack("{ss si sf so*}", "measure", "accuracy", "samples", samples->count, "value",
                     100.0 * confusion.right / samples->count, "confusion",
                     confusion.classes <= BM_WIDEST_MATRIX ? matrix_of(&confusion) : NULL);
}

void bm_report_scores(struct bm_report *r)
{
    add_recorded(r, "curves", BM_META_CURVES, JSON_ARRAY);
    add_recorded(r, "rewrite", BM_META_REWRITE, JSON_OBJECT);
    struct bm_samples samples = r->model->scored, unchosen;
    if (!samples.count || (!samples.labels && !samples.targets.data))
        return;
    if (bm_unchosen_samples(r->model->graph, &samples, &unchosen))
        samples = unchosen;
    /* Samples that cannot score a model can still calibrate it. */
    struct bm_mark mark = bm_mark(r->options->ctx);
    json_t *score = measure(r, &samples);
    if (score)
        bm_set_field(r->json, "score", score);
    else
        bm_say("note: the report has no score; 'bmcc eval' on the same --data says why");
    bm_forget(r->options->ctx, mark);
}
