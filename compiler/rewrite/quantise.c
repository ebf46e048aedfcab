/* Choosing a precision: the integer model is built at each in turn, narrowest first, and run beside
 * the float graph until the two agree. */
#include "rewrite/quantise.h"

#include "passes/pass.h"
#include "rewrite/bm_transposed.h"
#include "rewrite/quantise_graph.h"

static const struct {
    int word_bits, weight_bits;
} ladder[] = {{8, 8},   {10, 10}, {12, 12}, {16, 12}, {20, 12},
              {24, 12}, {24, 16}, {28, 16}, {32, 16}, {32, 20}};
enum { RUNGS = G_N_ELEMENTS(ladder) };

/* Synthetic inputs say less about real ones than samples do, so they get wider margins. */
struct policy {
    double headroom;
    struct bm_deviation allowed;
};
static const struct policy with_samples = {1.25, {.rms = 0.005, .max = 0.02, .changed = 0.005}};
static const struct policy synthetic = {8, {.rms = 0.001, .max = 0.004, .changed = 1}};

/* Past this, at the best precision, there is no integer model. */
static const double hopeless_rms = 0.02;

static const struct policy *policy_for(const struct bm_calibration *calibration)
{
    return calibration->samples ? &with_samples : &synthetic;
}

static struct bm_precision precision_at(const struct bm_survey *survey, int rung)
{
    return (struct bm_precision){ladder[rung].word_bits, ladder[rung].weight_bits,
                                 policy_for(survey->calibration)->headroom};
}

/* False if the sums would not fit 64 bits. */
static bool try_rung(const struct bm_survey *survey, int rung, struct bm_deviation *deviation)
{
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_precision precision = precision_at(survey, rung);
    const struct bm_graph *candidate =
        bm_quantise_graph(scratch, survey, &precision, survey->judged);
    bool built = candidate && bm_measure_deviation(survey, candidate, deviation);
    bm_ctx_free(scratch);
    return built;
}

/* The first rung that is close enough. A model that rounds for itself may never get that close,
 * since any error flips some of its roundings: then the first that is about as good as any. */
static int choose_rung(const struct bm_survey *survey, struct bm_deviation *deviations)
{
    const struct bm_deviation *allowed = &policy_for(survey->calibration)->allowed;
    double best = INFINITY;
    for (int rung = 0; rung < RUNGS; rung++) {
        struct bm_deviation *d = &deviations[rung];
        if (!try_rung(survey, rung, d))
            *d = (struct bm_deviation){INFINITY, INFINITY, 1};
        if (d->rms <= allowed->rms && d->max <= allowed->max && d->changed <= allowed->changed)
            return rung;
        best = fmin(best, d->rms);
    }
    int rung = 0;
    while (deviations[rung].rms > 1.25 * best)
        rung++;
    return rung;
}

static void announce(const struct bm_survey *survey, const struct bm_precision *precision,
                     const struct bm_deviation *deviation)
{
    const struct bm_calibration *c = survey->calibration;
    const char *source = "synthetic inputs scaled 0..1, standardised and 0..255";
    if (c->samples)
        source = "samples from --data";
    else if (c->has_input_range)
        source = bm_format(survey->graph->ctx, "synthetic inputs from %g to %g", c->input_min,
                           c->input_max);
    bm_say("calibrated on %s: %d-bit words, %d-bit weights, largest error %.2g%% of full scale",
           source, precision->word_bits, precision->weight_bits, 100 * deviation->max);
    if (!c->samples)
        bm_say("for narrower words and less hardware, give --data DIR%s",
               c->has_input_range ? "" : " or --input-range LO:HI");
}

static struct bm_graph *search(const struct bm_survey *survey)
{
    const struct bm_graph *g = survey->graph;
    struct bm_deviation deviations[RUNGS];
    int rung = choose_rung(survey, deviations);
    struct bm_precision precision = precision_at(survey, rung);
    struct bm_graph *model = bm_quantise_graph(g->ctx, survey, &precision, g->outputs);
    if (model && deviations[rung].rms > hopeless_rms) {
        bm_error(g->ctx, BM_IN_FILE(g->file),
                 "no words of up to 32 bits keep this model's results: they stray by %.2g%% of "
                 "full scale",
                 100 * deviations[rung].rms);
        if (!survey->samples)
            bm_note(g->ctx, "calibrate on real samples, with --data DIR");
        return NULL;
    }
    /* No error at the first rung means that the model gave every format itself. */
    if (model && (rung > 0 || deviations[rung].max > 0))
        announce(survey, &precision, &deviations[rung]);
    return model;
}

struct bm_graph *bm_quantise(struct bm_graph *g, const struct bm_calibration *calibration)
{
    if (bm_raw_graph(g->ctx, g))
        return g;
    bm_sweep(g);
    struct bm_survey survey;
    if (!bm_split_transposed(g) || !bm_check_quantisable(g) ||
        !bm_calibrate(g, calibration, &survey))
        return NULL;
    struct bm_precision fixed = {calibration->bits, calibration->bits,
                                 policy_for(calibration)->headroom};
    struct bm_graph *model = calibration->bits
                                 ? bm_quantise_graph(g->ctx, &survey, &fixed, g->outputs)
                                 : search(&survey);
    if (model && !bm_raw_graph(g->ctx, model)) {
        bm_error(g->ctx, BM_IN_FILE(g->file),
                 "this model has no integer form: each input must be used, and in one format");
        return NULL;
    }
    return model && bm_finish_stage(model, "quantise") ? model : NULL;
}
