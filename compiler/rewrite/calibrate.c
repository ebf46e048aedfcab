/* Calibration runs. Inputs are made afresh from the seed for each run, so none is stored. */
#include "rewrite/calibrate.h"

#include "base/random.h"
#include "exec/program.h"
#include "ops/cost.h"
#include "ops/math/math.h"
#include "passes/pipeline.h"

enum {
    FEWEST_SAMPLES = 128,
    MOST_SAMPLES = 1024,
    SYNTHETIC_RUNS = 24,
    MAX_KEPT_BYTES = 1 << 28, /* of expected outputs */
    MAX_COMPUTED = 1 << 26,   /* elements in one run, all of which calibration may hold at once */
};

/* A model with many products a sample has many pixels in each, and needs fewer samples. */
static const double ample_products = 0x1p34;

/* How synthetic inputs are scaled when nothing says which is right. */
static const struct bm_real_range usual_scalings[BM_MAX_FAMILIES] = {{0, 1}, {-3, 3}, {0, 255}};

bool bm_runner_init(const struct bm_graph *g, struct bm_runner *runner)
{
    struct bm_ctx *ctx = g->ctx;
    const struct bm_graph *fitted = bm_for_cpu(ctx, g, bm_host_isa());
    if (fitted)
        *runner = (struct bm_runner){
            g, bm_machine_new(ctx, bm_program_new(ctx, fitted, bm_host_isa(), false)),
            bm_new_inputs(ctx, g, 1), bm_new_outputs(ctx, g, 1)};
    return fitted != NULL;
}

/* Trained filters answer far more strongly to flat areas and edges than to noise, so values come in
 * stretches, from single elements to long ones, and in every other run sit at the range's ends. */
static void fill_synthetic(struct bm_random *random, int run, struct bm_real_range range,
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

static struct bm_real_range input_range(const struct bm_survey *survey, int family,
                                        const struct bm_type *type)
{
    if (bm_dtype_is_float(type->dtype) ||
        (survey->calibration->has_input_range && !type->word.bits))
        return survey->scalings[family];
    struct bm_word word = type->word;
    if (!word.bits)
        word = (struct bm_word){.bits = 8 * (int64_t)bm_dtype_size(type->dtype),
                                .is_signed = bm_dtype_is_signed(type->dtype)};
    return (struct bm_real_range){(double)bm_word_min(&word), (double)bm_word_max(&word)};
}

int64_t bm_batch_of(const struct bm_graph *g)
{
    return g->inputs[0]->type.rank ? MAX(g->inputs[0]->type.dim[0], 1) : 1;
}

void bm_runner_run(const struct bm_runner *runner, const struct bm_survey *survey, int family,
                   int run)
{
    const struct bm_graph *g = runner->graph;
    if (survey->samples) {
        int64_t batch = bm_batch_of(g);
        size_t bytes = bm_type_bytes(&g->inputs[0]->type) / (size_t)batch;
        for (int64_t i = 0; i < batch; i++)
            bm_sample_fill(survey->samples, (int)((run * batch + i) % survey->samples->count),
                           (char *)runner->inputs[0] + (size_t)i * bytes);
    } else {
        uint64_t number = (uint64_t)family * SYNTHETIC_RUNS + (uint64_t)run;
        struct bm_random random = {survey->calibration->seed + (number << 32)};
        for (int i = 0; i < g->n_inputs; i++) {
            const struct bm_type *type = &g->inputs[i]->type;
            fill_synthetic(&random, run, input_range(survey, family, type), type,
                           runner->inputs[i]);
        }
    }
    bm_machine_run(runner->machine, (const void *const *)runner->inputs, runner->outputs);
}

static struct bm_node *before_moves(struct bm_node *n, bool and_conversions)
{
    while ((n->op->traits & BM_MOVES_DATA && n->n_in == 1) ||
           (and_conversions &&
            (n->op == &bm_op_quantize || n->op == &bm_op_dequantize || n->op == &bm_op_words)))
        n = n->in[0];
    return n;
}

static struct bm_node *judged_tensor(struct bm_node *output)
{
    struct bm_node *source = before_moves(output, true);
    return source->op == &bm_op_softmax ? source->in[0] : before_moves(output, false);
}

static int runs_of_samples(const struct bm_graph *g, int available)
{
    double products = 1;
    BM_FOR_NODES (n, g)
        if (n->op->traits & BM_LAYER)
            products += (double)bm_ordinary_cost(n).products;
    int64_t batch = bm_batch_of(g);
    double samples = CLAMP(ample_products * (double)batch / products, FEWEST_SAMPLES, MOST_SAMPLES);
    return (int)((MIN(available, (int)samples) + batch - 1) / batch);
}

static void plan_runs(struct bm_survey *survey, int most_runs)
{
    const struct bm_graph *g = survey->graph;
    const struct bm_calibration *c = survey->calibration;
    survey->families = c->samples || c->has_input_range ? 1 : BM_MAX_FAMILIES;
    survey->runs = c->samples ? runs_of_samples(g, c->samples->count) : SYNTHETIC_RUNS;
    memcpy(survey->scalings, usual_scalings, sizeof usual_scalings);
    if (c->has_input_range)
        survey->scalings[0] = (struct bm_real_range){c->input_min, c->input_max};
    if (c->samples) {
        struct bm_samples shuffled = bm_samples_shuffled(g->ctx, c->samples, c->seed);
        survey->samples = bm_copy(g->ctx, &shuffled, sizeof shuffled);
    }
    size_t bytes = 1;
    survey->judged = BM_NEW(g->ctx, struct bm_output, (size_t)g->n_outputs);
    for (int i = 0; i < g->n_outputs; i++) {
        struct bm_node *judged = judged_tensor(g->outputs[i].node);
        survey->judged[i] = (struct bm_output){g->outputs[i].name, judged};
        bytes += bm_type_bytes(&judged->type) * (size_t)survey->families;
    }
    survey->runs = (int)CLAMP(MAX_KEPT_BYTES / bytes, 1, (size_t)MIN(survey->runs, most_runs));
}

/* A copy of the graph, node for node, that gives the judged tensors and then the probed ones. */
static struct bm_graph *probe_graph(struct bm_ctx *ctx, const struct bm_survey *survey,
                                    GPtrArray *probed)
{
    const struct bm_graph *g = survey->graph;
    struct bm_graph *probe = bm_graph_clone(ctx, g);
    struct bm_node **copies = BM_NEW(ctx, struct bm_node *, (size_t)g->n_ids);
    struct bm_node *copy = probe->first;
    BM_FOR_NODES (n, g) {
        copies[n->id] = copy;
        copy = copy->next;
        if (n->type.dtype == BM_F32 && !n->data && survey->links[n->id].is_needed) {
            bm_add_output(probe, "probe", copies[n->id]);
            g_ptr_array_add(probed, n);
        }
    }
    for (int i = 0; i < g->n_outputs; i++)
        probe->outputs[i].node = copies[survey->judged[i].node->id];
    bm_sweep(probe);
    return probe;
}

/* Takes in one run's values, which are `share` of all. False if one is not finite. */
static bool observe(struct bm_seen *seen, const struct bm_type *type, const float *values,
                    int family, double share)
{
    int64_t channels = bm_channels(type);
    int64_t count = bm_type_count(type);
    double weight = share * (double)channels / (double)count;
    float *sizes = seen->sizes + family * channels;
    float min = 0;
    float max = 0;
    for (const float *row = values; row < values + count; row += channels)
        for (int64_t c = 0; c < channels; c++) {
            min = MIN(min, row[c]);
            max = MAX(max, row[c]);
            sizes[c] = MAX(sizes[c], fabsf(row[c]));
            seen->means[c] += weight * row[c];
        }
    seen->range = (struct bm_real_range){fmin(seen->range.min, min), fmax(seen->range.max, max)};
    seen->magnitudes[family] = fmax(seen->magnitudes[family], fmaxf(-min, max));
    double total = 0;
    for (int64_t c = 0; c < channels; c++)
        total += seen->means[c];
    return isfinite(total);
}

static void start_survey(struct bm_survey *survey, const GPtrArray *probed)
{
    struct bm_ctx *ctx = survey->graph->ctx;
    survey->seen = BM_NEW(ctx, struct bm_seen, (size_t)survey->graph->n_ids);
    survey->expected = BM_NEW(ctx, void **, (size_t)(survey->families * survey->runs));
    for (guint i = 0; i < probed->len; i++) {
        const struct bm_node *n = probed->pdata[i];
        survey->seen[n->id].sizes =
            BM_NEW(ctx, float, (size_t)(survey->families * bm_channels(&n->type)));
        survey->seen[n->id].means = BM_NEW(ctx, double, (size_t)bm_channels(&n->type));
    }
}

/* The first node whose values are not finite, or NULL. */
static const struct bm_node *survey_family(struct bm_survey *survey, const struct bm_runner *runner,
                                           const GPtrArray *probed, int family)
{
    const struct bm_graph *g = survey->graph;
    for (int run = 0; run < survey->runs; run++) {
        bm_runner_run(runner, survey, family, run);
        void **expected = BM_NEW(g->ctx, void *, (size_t)g->n_outputs);
        survey->expected[family * survey->runs + run] = expected;
        for (int i = 0; i < g->n_outputs; i++)
            expected[i] =
                bm_copy(g->ctx, runner->outputs[i], bm_type_bytes(&survey->judged[i].node->type));
        for (guint i = 0; i < probed->len; i++) {
            const struct bm_node *n = probed->pdata[i];
            if (!observe(&survey->seen[n->id], &n->type, runner->outputs[g->n_outputs + (int)i],
                         family, 1.0 / (survey->families * survey->runs)))
                return n;
        }
    }
    return NULL;
}

/* A scaling in which the model is not finite is not the model's, so the survey starts again without
 * it. */
static bool survey_families(struct bm_survey *survey, const struct bm_runner *runner,
                            const GPtrArray *probed)
{
    for (int family = 0; family < survey->families; family++) {
        if (family == 0)
            start_survey(survey, probed);
        const struct bm_node *culprit = survey_family(survey, runner, probed, family);
        if (!culprit)
            continue;
        if (--survey->families == 0)
            return bm_error(survey->graph->ctx, &culprit->loc,
                            "its values are not finite in calibration, so no word holds them");
        for (; family < survey->families; family++)
            survey->scalings[family] = survey->scalings[family + 1];
        family = -1;
    }
    return true;
}

static bool check_size(const struct bm_graph *g)
{
    int64_t elements = 0;
    BM_FOR_NODES (n, g)
        if (!n->data && (elements += bm_type_count(&n->type)) > MAX_COMPUTED) {
            bm_error(g->ctx, &n->loc,
                     "the tensors of one run grow past calibration's limit of 2^26 elements");
            return bm_note(g->ctx, "give it a smaller input, with --dim or --input-shape");
        }
    return true;
}

bool bm_calibrate(const struct bm_graph *g, const struct bm_calibration *calibration, int most_runs,
                  struct bm_survey *survey)
{
    if (calibration->samples && (g->n_inputs != 1 || calibration->samples->count == 0))
        return bm_error(g->ctx, BM_IN_FILE(g->file),
                        "calibration on --data needs samples and a model with one input");
    if (!check_size(g))
        return false;
    *survey = (struct bm_survey){g, bm_find_chains(g->ctx, g), .calibration = calibration};
    plan_runs(survey, most_runs);

    struct bm_ctx *scratch = bm_ctx_new();
    GPtrArray *probed = bm_list(scratch);
    struct bm_runner runner;
    bool ok = bm_runner_init(probe_graph(scratch, survey, probed), &runner) &&
              survey_families(survey, &runner, probed);
    bm_ctx_close(scratch, g->ctx);
    return ok;
}

double bm_least_magnitude(const struct bm_survey *survey, const struct bm_node *n)
{
    const struct bm_seen *seen = &survey->seen[n->id];
    double least = bm_magnitude(seen->range);
    for (int family = 0; family < survey->families; family++)
        if (seen->magnitudes[family] > 0)
            least = fmin(least, seen->magnitudes[family]);
    return least;
}

double bm_channel_share(const struct bm_survey *survey, const struct bm_node *n, int64_t channel)
{
    const struct bm_seen *seen = &survey->seen[n->id];
    double share = 0;
    for (int family = 0; family < survey->families; family++)
        if (seen->magnitudes[family] > 0)
            share = fmax(share, seen->sizes[family * bm_channels(&n->type) + channel] /
                                    seen->magnitudes[family]);
    return share;
}
