/* Each core has a machine, and takes every so-many-th run. */
#include "exec/interpret.h"

#include <float.h>

#include "base/process.h"

struct job {
    const struct bm_graph *graph;
    struct bm_runs runs;
    struct bm_machine **machines;
    int n_machines;
};

static void run_share(void *data, int index)
{
    const struct job *job = data;
    const struct bm_graph *g = job->graph;
    g_autofree const void **inputs = g_new(const void *, (size_t)g->n_inputs + 1);
    g_autofree void **outputs = g_new(void *, (size_t)g->n_outputs + 1);
    for (int run = index; run < job->runs.count; run += job->n_machines) {
        for (int i = 0; i < g->n_inputs; i++)
            inputs[i] =
                (char *)job->runs.inputs[i] + (size_t)run * bm_type_bytes(&g->inputs[i]->type);
        for (int i = 0; i < g->n_outputs; i++)
            outputs[i] = (char *)job->runs.outputs[i] +
                         (size_t)run * bm_type_bytes(&g->outputs[i].node->type);
        job->runs.overflow[run] = bm_machine_run(job->machines[index], inputs, outputs);
    }
}

struct bm_runs bm_runs_new(struct bm_ctx *ctx, const struct bm_graph *g, int count, void **inputs)
{
    return (struct bm_runs){count, inputs, bm_new_outputs(ctx, g, count),
                            BM_NEW(ctx, bool, (size_t)count)};
}

bool bm_check_float_range(struct bm_ctx *ctx, const char *path, const struct bm_tensor *input)
{
    double largest = 0;
    for (int64_t i = 0; input->type.dtype == BM_F64 && i < bm_type_count(&input->type); i++) {
        double size = fabs(((const double *)input->data)[i]);
        largest = isfinite(size) ? MAX(largest, size) : largest;
    }
    return largest == 0 || (largest >= FLT_MIN && largest <= FLT_MAX) ||
           bm_error(ctx, BM_IN_FILE(path),
                    "its largest value, %g, is outside the range of float, in which bmcc computes",
                    largest);
}

struct bm_runs bm_interpret(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_isa *isa,
                            int count, void **inputs)
{
    const struct bm_program *program = bm_program_new(ctx, g, isa, true);
    struct job job = {g, bm_runs_new(ctx, g, count, inputs), .n_machines = MIN(bm_cores(), count)};
    job.machines = BM_NEW(ctx, struct bm_machine *, (size_t)job.n_machines);
    for (int i = 0; i < job.n_machines; i++)
        job.machines[i] = bm_machine_new(ctx, program);
    bm_parallel(job.n_machines, run_share, &job);
    return job.runs;
}
