/* Each core runs its own machine over every so-many-th batch. */
#include "train/predict.h"

#include "base/process.h"
#include "exec/program.h"
#include "ir/elements.h"
#include "passes/pipeline.h"
#include "passes/rebatch.h"

/* A batch reuses weights, but its tensors should stay in a core's cache. One too small to fill a
 * tile is slower than single samples, whose fc layers skip the weights that meet zeros. */
enum { MIN_BATCH = 8, MAX_BATCH = 32, CACHE_BYTES = 256 << 10 };

struct worker {
    struct bm_machine *machine;
    char *input;
    void **outputs;
    int overflowed;
};

struct job {
    const struct bm_graph *graph;
    const struct bm_samples *samples;
    struct bm_predictions *predictions;
    struct worker *workers;
    int n_workers, batch;
};

static void predict_share(void *data, int index)
{
    const struct job *job = data;
    struct worker *worker = &job->workers[index];
    size_t sample_bytes = bm_type_bytes(&job->graph->inputs[0]->type) / (size_t)job->batch;
    enum bm_dtype dtype = job->graph->outputs[0].node->type.dtype;
    int64_t width = job->predictions->width;
    for (int first = index * job->batch; first < job->samples->count;
         first += job->n_workers * job->batch) {
        int count = MIN(job->batch, job->samples->count - first);
        for (int i = 0; i < count; i++)
            bm_sample_fill(job->samples, first + i, worker->input + (size_t)i * sample_bytes);
        worker->overflowed +=
            bm_machine_run(worker->machine, (const void *[]){worker->input}, worker->outputs);
        for (int64_t i = 0; i < count * width; i++)
            job->predictions->values[first * width + i] =
                (float)bm_load_real(worker->outputs[0], dtype, i);
    }
}

static int best_batch(const struct bm_graph *single)
{
    size_t largest = 1;
    BM_FOR_NODES (n, single)
        if (!n->data && !(n->n_in == 1 && n->in[0]->data)) /* binarised weights are no samples */
            largest = MAX(largest, bm_type_bytes(&n->type));
    size_t fitting = MIN(CACHE_BYTES / largest, MAX_BATCH);
    return fitting < MIN_BATCH ? 1 : (int)(fitting - fitting % MIN_BATCH);
}

/* A model that cannot be rebuilt for another batch runs as it is. */
static const struct bm_graph *batched(struct bm_ctx *ctx, const struct bm_graph *g, bool singly)
{
    struct bm_mark mark = bm_mark(ctx);
    int64_t batch = g->inputs[0]->type.dim[0];
    const struct bm_type *output = &g->outputs[0].node->type;
    const struct bm_graph *single = batch == 1 ? g : bm_rebatch(ctx, g, 1);
    if (singly || (!single && (batch == 0 || output->rank == 0 || output->dim[0] != batch)))
        return single;
    const struct bm_graph *many = single ? bm_rebatch(ctx, single, best_batch(single)) : NULL;
    bm_forget(ctx, mark);
    return many ? many : single ? single : g;
}

/* What is fitted to 0 and 1 by squared error may stray a little past them. */
static bool are_logits(const struct bm_predictions *p)
{
    bool whole = true, low = false, high = false;
    for (int i = 0; p->width == 1 && i < p->count; i++) {
        whole = whole && p->values[i] == rintf(p->values[i]);
        low = low || p->values[i] < -0.5F;
        high = high || p->values[i] > 1.5F;
    }
    return !whole && (low || high);
}

static bool predict(struct bm_ctx *scratch, struct bm_ctx *ctx, const struct bm_graph *g,
                    struct job *job, bool watch_overflow)
{
    g = batched(scratch, g, watch_overflow);
    g = job->graph = g ? bm_for_cpu(scratch, g, bm_host_isa()) : NULL;
    if (!g)
        return false;
    const struct bm_program *program = bm_program_new(scratch, g, g->isa, watch_overflow);
    job->batch = (int)g->inputs[0]->type.dim[0];
    job->n_workers = bm_cores();
    job->workers = BM_NEW(scratch, struct worker, (size_t)job->n_workers);
    for (int i = 0; i < job->n_workers; i++)
        job->workers[i] = (struct worker){
            .machine = bm_machine_new(scratch, program),
            .input = bm_alloc(scratch, bm_type_bytes(&g->inputs[0]->type), 1),
            .outputs = bm_new_outputs(scratch, g, 1),
        };

    struct bm_predictions *p = job->predictions;
    *p = (struct bm_predictions){.count = job->samples->count};
    p->width = (int)(bm_type_count(&g->outputs[0].node->type) / job->batch);
    p->values = BM_NEW(ctx, float, (size_t)p->count *(size_t)p->width);
    bm_parallel(job->n_workers, predict_share, job);
    for (int i = 0; i < job->n_workers; i++)
        p->overflowed += job->workers[i].overflowed;
    p->are_logits = are_logits(p);
    return true;
}

bool bm_predict(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples,
                bool watch_overflow, struct bm_predictions *predictions)
{
    struct bm_ctx *scratch = bm_ctx_new();
    struct job job = {.samples = samples, .predictions = predictions};
    bool ok = predict(scratch, ctx, g, &job, watch_overflow);
    bm_ctx_close(scratch, ctx);
    return ok;
}

int bm_predicted_class(const struct bm_predictions *predictions, int i)
{
    const float *values = predictions->values + (ptrdiff_t)i * predictions->width;
    if (predictions->are_logits)
        return values[0] > 0;
    if (predictions->width == 1)
        return values[0] >= -0.5F && values[0] < 0x1p24F ? (int)lrintf(values[0]) : -1;
    return (int)bm_largest_at(values, BM_F32, 0, predictions->width);
}

bool bm_check_labels(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples)
{
    const struct bm_type *output = &g->outputs[0].node->type;
    int64_t classes = bm_type_count(output) / MAX(g->inputs[0]->type.dim[0], 1);
    if (!samples->labels)
        return bm_error(ctx, NULL, "the samples have no labels to score against");
    for (int i = 0; i < samples->count; i++)
        if (classes != 1 && bm_sample_label(samples, i) >= classes)
            return bm_error(ctx, BM_IN_FILE(g->file),
                            "a sample has the label %d, but the output %s has only %d classes",
                            bm_sample_label(samples, i), bm_shape_text(ctx, output), (int)classes);
    return true;
}

bool bm_accuracy(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples,
                 double *percent)
{
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_predictions predictions;
    bool ok = bm_check_labels(scratch, g, samples) &&
              bm_predict(scratch, g, samples, false, &predictions);
    int right = 0;
    for (int i = 0; ok && i < samples->count; i++)
        right += bm_predicted_class(&predictions, i) == bm_sample_label(samples, i);
    *percent = 100.0 * right / MAX(samples->count, 1);
    bm_ctx_close(scratch, ctx);
    return ok;
}
