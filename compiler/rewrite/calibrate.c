/* Calibration runs. Inputs are made afresh from the seed for each run, so none is stored. */
#include "rewrite/calibrate.h"

#include "base/random.h"
#include "exec/program.h"
#include "ir/elements.h"
#include "ops/math/math.h"
#include "passes/pipeline.h"

enum {
    MAX_SAMPLES = 1024,
    SYNTHETIC_RUNS = 24,
    MAX_KEPT_BYTES = 1 << 28, /* of expected outputs */
};

/* How synthetic inputs are scaled when nothing says which is right. */
static const struct bm_range usual_ranges[] = {{0, 1}, {-3, 3}, {0, 255}};

/* A graph ready to run, with a buffer for each port. */
struct runner {
    const struct bm_graph *graph;
    struct bm_machine *machine;
    void **inputs, **outputs;
};

static bool runner_init(struct bm_ctx *ctx, const struct bm_graph *g, struct runner *runner)
{
    const struct bm_graph *fitted = bm_for_cpu(ctx, g, bm_host_isa());
    if (!fitted)
        return false;
    *runner = (struct runner){
        g, bm_machine_new(ctx, bm_program_new(ctx, fitted, bm_host_isa(), false)),
        BM_NEW(ctx, void *, (size_t)g->n_inputs), BM_NEW(ctx, void *, (size_t)g->n_outputs)};
    for (int i = 0; i < g->n_inputs; i++)
        runner->inputs[i] = bm_alloc(ctx, bm_type_bytes(&g->inputs[i]->type), 1);
    for (int i = 0; i < g->n_outputs; i++)
        runner->outputs[i] = bm_alloc(ctx, bm_type_bytes(&g->outputs[i].node->type), 1);
    return true;
}

/* Trained filters answer far more strongly to flat areas and edges than to noise, so values come in
 * stretches, from single elements to long ones, and in every other run sit at the range's ends. */
static void fill_synthetic(struct bm_random *random, int run, struct bm_range range,
                           const struct bm_type *type, void *input)
{
    uint32_t stretch = 1U << (run / 2 % 4 * 2);
    double share = 0;
    for (int64_t i = 0, count = bm_type_count(type); i < count; i++) {
        if (i == 0 || bm_random_below(random, stretch) == 0)
            share = run % 2 ? (double)bm_random_below(random, 2) : bm_random_uniform(random);
        bm_store_real(input, type->dtype, i, range.min + share * (range.max - range.min));
    }
}

static struct bm_range family_range(const struct bm_survey *survey, int family,
                                    const struct bm_type *type)
{
    const struct bm_calibration *c = survey->calibration;
    if (c->has_input_range && !type->word.bits)
        return (struct bm_range){c->input_min, c->input_max};
    if (bm_dtype_is_float(type->dtype))
        return usual_ranges[family];
    struct bm_word word = type->word;
    if (!word.bits)
        word = (struct bm_word){.bits = 8 * (int64_t)bm_dtype_size(type->dtype),
                                .is_signed = bm_dtype_is_signed(type->dtype)};
    return (struct bm_range){(double)bm_word_min(&word), (double)bm_word_max(&word)};
}

static int64_t batch_of(const struct bm_graph *g)
{
    return g->inputs[0]->type.rank ? MAX(g->inputs[0]->type.dim[0], 1) : 1;
}

static void run_once(const struct bm_survey *survey, int run, const struct runner *runner)
{
    const struct bm_graph *g = runner->graph;
    if (survey->samples) {
        int64_t batch = batch_of(g);
        size_t bytes = bm_type_bytes(&g->inputs[0]->type) / (size_t)batch;
        for (int64_t i = 0; i < batch; i++)
            bm_sample_fill(survey->samples, (int)((run * batch + i) % survey->samples->count),
                           (char *)runner->inputs[0] + (size_t)i * bytes);
    } else {
        struct bm_random random = {survey->calibration->seed + ((uint64_t)run << 32)};
        for (int i = 0; i < g->n_inputs; i++) {
            const struct bm_type *type = &g->inputs[i]->type;
            fill_synthetic(&random, run, family_range(survey, run / survey->runs, type), type,
                           runner->inputs[i]);
        }
    }
    bm_machine_run(runner->machine, (const void *const *)runner->inputs, runner->outputs);
}

static struct bm_node *judged_tensor(struct bm_node *output)
{
    struct bm_node *n = output;
    while (n->op->traits & BM_MOVES_DATA && n->n_in == 1)
        n = n->in[0];
    return n->op == &bm_op_softmax ? n->in[0] : output;
}

static void plan_runs(struct bm_survey *survey)
{
    const struct bm_graph *g = survey->graph;
    const struct bm_calibration *c = survey->calibration;
    survey->families = c->samples || c->has_input_range ? 1 : G_N_ELEMENTS(usual_ranges);
    survey->runs = SYNTHETIC_RUNS;
    if (c->samples) {
        struct bm_samples shuffled = bm_samples_shuffled(g->ctx, c->samples, c->seed);
        survey->samples = bm_copy(g->ctx, &shuffled, sizeof shuffled);
        survey->runs = (int)((MIN(shuffled.count, MAX_SAMPLES) + batch_of(g) - 1) / batch_of(g));
    }
    size_t bytes = 1;
    survey->judged = BM_NEW(g->ctx, struct bm_output, (size_t)g->n_outputs);
    for (int i = 0; i < g->n_outputs; i++) {
        struct bm_node *judged = judged_tensor(g->outputs[i].node);
        survey->judged[i] = (struct bm_output){g->outputs[i].name, judged};
        bytes += bm_type_bytes(&judged->type) * (size_t)survey->families;
    }
    survey->runs = (int)CLAMP(MAX_KEPT_BYTES / bytes, 1, (size_t)survey->runs);
}

/* A copy of the graph, node for node, that gives the judged tensors and then every float one. */
static struct bm_graph *probe_graph(const struct bm_survey *survey, GPtrArray *probed)
{
    const struct bm_graph *g = survey->graph;
    struct bm_graph *probe = bm_graph_clone(g->ctx, g);
    struct bm_node **copies = BM_NEW(g->ctx, struct bm_node *, (size_t)g->n_ids);
    struct bm_node *copy = probe->first;
    BM_FOR_NODES (n, g) {
        copies[n->id] = copy;
        copy = copy->next;
        if (n->type.dtype == BM_F32 && !n->data) {
            bm_add_output(probe, "probe", copies[n->id]);
            g_ptr_array_add(probed, n);
        }
    }
    for (int i = 0; i < g->n_outputs; i++)
        probe->outputs[i].node = copies[survey->judged[i].node->id];
    bm_sweep(probe);
    return probe;
}

/* False if a value is not finite. */
static bool widen(struct bm_range *range, const float *values, int64_t count)
{
    float min = 0;
    float max = 0;
    bool finite = true;
    for (int64_t i = 0; i < count; i++) {
        min = MIN(min, values[i]);
        max = MAX(max, values[i]);
        finite &= values[i] - values[i] == 0;
    }
    *range = (struct bm_range){fmin(range->min, min), fmax(range->max, max)};
    return finite;
}

bool bm_calibrate(const struct bm_graph *g, const struct bm_calibration *calibration,
                  struct bm_survey *survey)
{
    struct bm_ctx *ctx = g->ctx;
    if (calibration->samples && (g->n_inputs != 1 || calibration->samples->count == 0))
        return bm_error(ctx, BM_IN_FILE(g->file),
                        "calibration on --data needs samples and a model with one input");
    *survey = (struct bm_survey){.graph = g, .calibration = calibration};
    plan_runs(survey);
    survey->ranges = BM_NEW(ctx, struct bm_range, (size_t)g->n_ids);
    survey->expected = BM_NEW(ctx, void **, (size_t)survey->families *(size_t)survey->runs);

    GPtrArray *probed = bm_list(ctx);
    struct runner runner;
    if (!runner_init(ctx, probe_graph(survey, probed), &runner))
        return false;
    for (int run = 0; run < survey->families * survey->runs; run++) {
        run_once(survey, run, &runner);
        survey->expected[run] = BM_NEW(ctx, void *, (size_t)g->n_outputs);
        for (int i = 0; i < g->n_outputs; i++)
            survey->expected[run][i] =
                bm_copy(ctx, runner.outputs[i], bm_type_bytes(&survey->judged[i].node->type));
        for (guint i = 0; i < probed->len; i++) {
            const struct bm_node *n = probed->pdata[i];
            if (!widen(&survey->ranges[n->id], runner.outputs[g->n_outputs + (int)i],
                       bm_type_count(&n->type)))
                return bm_error(ctx, &n->loc,
                                "its values are not finite in calibration, so no word holds them");
        }
    }
    return true;
}

struct tally {
    double squares, max, magnitude;
    int64_t count;
};

static void tally_output(struct tally *tally, const struct bm_type *type, const void *expected,
                         const void *got)
{
    int64_t count = bm_type_count(type);
    for (int64_t i = 0; i < count; i++) {
        double value = bm_load_real(expected, type->dtype, i);
        double error = fabs(bm_load_real(got, type->dtype, i) - value);
        tally->squares += error * error;
        tally->max = fmax(tally->max, error);
        tally->magnitude = fmax(tally->magnitude, fabs(value));
    }
    tally->count += count;
}

static double share_changed(const struct bm_survey *survey, const float *expected, const float *got)
{
    const struct bm_type *type = &survey->judged[0].node->type;
    if (!survey->samples || !survey->samples->labels || type->dtype != BM_F32)
        return 0;
    int64_t batch = batch_of(survey->graph);
    int64_t classes = bm_type_count(type) / batch;
    int changed = 0;
    for (int64_t i = 0; i < batch; i++)
        changed += bm_largest_at(expected, BM_F32, i * classes, classes) !=
                   bm_largest_at(got, BM_F32, i * classes, classes);
    return changed / (double)(batch * survey->runs);
}

static void measure_family(const struct bm_survey *survey, int family, const struct runner *runner,
                           struct bm_deviation *deviation)
{
    int outputs = survey->graph->n_outputs;
    struct tally *tallies = BM_NEW(runner->graph->ctx, struct tally, (size_t)outputs);
    for (int run = family * survey->runs; run < (family + 1) * survey->runs; run++) {
        run_once(survey, run, runner);
        for (int i = 0; i < outputs; i++)
            tally_output(&tallies[i], &survey->judged[i].node->type, survey->expected[run][i],
                         runner->outputs[i]);
        deviation->changed += share_changed(survey, survey->expected[run][0], runner->outputs[0]);
    }
    for (const struct tally *t = tallies; t < tallies + outputs; t++) {
        if (t->magnitude == 0)
            continue;
        deviation->rms = fmax(deviation->rms, sqrt(t->squares / (double)t->count) / t->magnitude);
        deviation->max = fmax(deviation->max, t->max / t->magnitude);
    }
}

bool bm_measure_deviation(const struct bm_survey *survey, const struct bm_graph *candidate,
                          struct bm_deviation *deviation)
{
    struct runner runner;
    if (!runner_init(candidate->ctx, candidate, &runner))
        return false;
    *deviation = (struct bm_deviation){0};
    for (int family = 0; family < survey->families; family++)
        measure_family(survey, family, &runner, deviation);
    return true;
}
