/* Each error is measured against a yardstick for its output, family and channel. */
#include "rewrite/quantise_deviation.h"

#include "ir/elements.h"
#include "ops/math/math.h"

/* A channel shares its output's yardstick until it is this many times smaller. */
static const double CHANNEL_SLACK = 16;
/* Below this share, a channel is lost in the float model's own rounding. */
static const double SMALLEST_SHARE = 0x1p-20;

/* The share of n's magnitude that a channel's errors are held to. A ReLU that rarely fires does not
 * make its channel a small one, and nor does a small probability or the model's own rounding. */
static double yardstick_share(const struct bm_survey *survey, const struct bm_node *n, int64_t c)
{
    double share =
        n->op == &bm_op_sigmoid || n->op == &bm_op_dequantize ? 0 : bm_channel_share(survey, n, c);
    return share > 0 ? fmin(CHANNEL_SLACK * fmax(share, SMALLEST_SHARE), 1) : 1;
}

static const struct bm_node *before_clips(const struct bm_survey *survey, const struct bm_node *n)
{
    struct bm_real_range clip;
    while (!survey->links[n->id].is_table && (bm_is_clip(n, &clip) || n->op == &bm_op_pool_max))
        n = variable_of(n);
    return n;
}

static double family_magnitude(const struct bm_survey *survey, int output, int family)
{
    const struct bm_node *n = survey->judged[output].node;
    if (n->type.dtype == BM_F32)
        return survey->seen[n->id].magnitudes[family];
    double magnitude = 0;
    for (int run = family * survey->runs; run < (family + 1) * survey->runs; run++)
        for (int64_t i = 0, count = bm_type_count(&n->type); i < count; i++)
            magnitude = fmax(magnitude,
                             fabs(bm_load_real(survey->expected[run][output], n->type.dtype, i)));
    return magnitude;
}

struct tally {
    double *weights; /* for each channel: 1 over its yardstick, or 0 */
    double squares, max;
};

static struct tally start_tally(struct bm_ctx *ctx, const struct bm_survey *survey, int output,
                                int family)
{
    const struct bm_node *n = survey->judged[output].node;
    const struct bm_node *unclipped = before_clips(survey, n);
    double magnitude = family_magnitude(survey, output, family);
    struct tally tally = {.weights = BM_NEW(ctx, double, (size_t)bm_channels(&n->type))};
    for (int64_t c = 0; magnitude > 0 && c < bm_channels(&n->type); c++)
        tally.weights[c] = 1 / (magnitude * yardstick_share(survey, unclipped, c));
    return tally;
}

static void tally_output(struct tally *tally, const struct bm_type *type, const void *expected,
                         const void *got)
{
    int64_t channels = bm_channels(type);
    for (int64_t row = 0, count = bm_type_count(type); row < count; row += channels)
        for (int64_t c = 0; c < channels; c++) {
            double error = fabs(bm_load_real(got, type->dtype, row + c) -
                                bm_load_real(expected, type->dtype, row + c));
            error = isfinite(error) ? error * tally->weights[c] : 1;
            tally->squares += error * error;
            tally->max = MAX(tally->max, error);
        }
}

static double share_changed(const struct bm_survey *survey, const float *expected, const float *got)
{
    const struct bm_type *type = &survey->judged[0].node->type;
    if (!survey->samples || !survey->samples->labels || type->dtype != BM_F32)
        return 0;
    int64_t batch = bm_batch_of(survey->graph);
    int64_t classes = bm_type_count(type) / batch;
    int changed = 0;
    for (int64_t i = 0; i < batch; i++)
        changed += bm_largest_at(expected, BM_F32, i * classes, classes) !=
                   bm_largest_at(got, BM_F32, i * classes, classes);
    return changed / (double)batch;
}

static void measure_family(const struct bm_survey *survey, const struct bm_runner *runner,
                           int family, int runs, struct bm_deviation *deviation)
{
    struct bm_ctx *ctx = runner->graph->ctx;
    int outputs = survey->graph->n_outputs;
    struct tally *tallies = BM_NEW(ctx, struct tally, (size_t)outputs);
    for (int i = 0; i < outputs; i++)
        tallies[i] = start_tally(ctx, survey, i, family);
    for (int run = 0; run < runs; run++) {
        void *const *expected = survey->expected[family * survey->runs + run];
        bm_runner_run(runner, survey, family, run);
        for (int i = 0; i < outputs; i++)
            tally_output(&tallies[i], &survey->judged[i].node->type, expected[i],
                         runner->outputs[i]);
        deviation->changed += share_changed(survey, expected[0], runner->outputs[0]) / runs;
    }
    for (int i = 0; i < outputs; i++) {
        double count = (double)bm_type_count(&survey->judged[i].node->type) * runs;
        deviation->rms = fmax(deviation->rms, sqrt(tallies[i].squares / count));
        deviation->max = fmax(deviation->max, tallies[i].max);
    }
}

bool bm_measure_deviation(const struct bm_survey *survey, const struct bm_graph *candidate,
                          int most_runs, struct bm_deviation *deviation)
{
    struct bm_runner runner;
    if (!bm_runner_init(candidate, &runner))
        return false;
    *deviation = (struct bm_deviation){0};
    for (int family = 0; family < survey->families; family++)
        measure_family(survey, &runner, family, MIN(survey->runs, most_runs), deviation);
    return true;
}
