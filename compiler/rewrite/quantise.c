/* Choosing a precision. The integer model starts with 8 bits throughout, and is run beside the
 * float graph; while they disagree, bits go to the roundings that are most to blame. */
#include "rewrite/quantise.h"

#include "passes/pass.h"
#include "rewrite/quantise_deviation.h"
#include "rewrite/quantise_equalise.h"
#include "rewrite/quantise_prepare.h"
#include "rewrite/quantise_widths.h"

enum { FIRST_BITS = 8, MAX_ROUNDS = 10, ROUGH_SAMPLE_RUNS = 128, ROUGH_SYNTHETIC_RUNS = 8 };

/* Synthetic inputs say less about real ones than samples do, so they get wider margins. */
struct policy {
    double headroom, channel_slack;
    int rough_runs; /* of each family, for a first look */
    struct bm_deviation allowed;
};
static const struct policy with_samples = {
    1.25, 1, ROUGH_SAMPLE_RUNS, {.rms = 0.005, .max = 0.02, .changed = 0.005}};
static const struct policy synthetic = {
    8, 8, ROUGH_SYNTHETIC_RUNS, {.rms = 0.001, .max = 0.004, .changed = 1}};

/* Past this at the best precision, there is no integer model. There is more room if the user chose
 * the widths, or if the model rounds for itself, since its own steps magnify any error. */
static const double hopeless_rms = 0.005, lenient_rms = 0.02;

static const struct policy *policy_for(const struct bm_calibration *calibration)
{
    return calibration->samples ? &with_samples : &synthetic;
}

/* The integer model at one precision, with the judged tensors as its outputs. */
struct attempt {
    struct bm_precision precision;
    struct bm_deviation deviation;
    struct bm_made *made;
};

/* How many times too large the errors are. */
static double excess(const struct bm_survey *survey, const struct bm_deviation *d)
{
    const struct bm_deviation *allowed = &policy_for(survey->calibration)->allowed;
    return fmax(fmax(d->rms / allowed->rms, d->max / allowed->max),
                fmin(d->changed / allowed->changed, 1.5));
}

/* Fills in the rest of an attempt from its precision. Unless it must be thorough, it stops at a
 * first look that is clearly bad. False after an error, such as sums that would not fit 64 bits. */
static bool make_attempt(struct bm_ctx *ctx, const struct bm_survey *survey, bool is_thorough,
                         struct attempt *a)
{
    a->made = BM_NEW(ctx, struct bm_made, (size_t)survey->graph->n_ids);
    const struct bm_graph *g =
        bm_quantise_graph(ctx, survey, &a->precision, survey->judged, a->made);
    int rough_runs = policy_for(survey->calibration)->rough_runs;
    if (!g || (!is_thorough && !bm_measure_deviation(survey, g, rough_runs, &a->deviation)))
        return false;
    a->deviation.changed = 0; /* a few samples say little about that */
    return (!is_thorough && excess(survey, &a->deviation) > 1) ||
           bm_measure_deviation(survey, g, INT_MAX, &a->deviation);
}

/* The precision to try after `a`. If the last step fell short of its promise, the blame is measured
 * afresh, and every word gets a bit for what no measurement shows. False if there is none. */
static bool next_precision(struct bm_ctx *ctx, const struct bm_survey *survey,
                           const struct attempt *a, bool has_stalled, struct bm_noise **noise,
                           struct bm_precision *next)
{
    const double margin = 1.15, largest_step = 64;
    int ids = survey->graph->n_ids;
    *next = a->precision;
    next->extra = bm_copy(survey->graph->ctx, next->extra, (size_t)ids * sizeof *next->extra);
    if ((!*noise || has_stalled) && !(*noise = bm_measure_noise(ctx, survey, a->made)))
        return false;
    bool has_widened =
        bm_widen(*noise, fmin(margin * excess(survey, &a->deviation), largest_step), next);
    for (int id = 0; (has_stalled || !has_widened) && id < ids; id++)
        next->extra[id][BM_OF_WORDS]++;
    return has_widened || !has_stalled;
}

static bool fell_short(const struct bm_survey *survey, const struct attempt *before,
                       const struct attempt *after)
{
    return after->deviation.rms > before->deviation.rms / sqrt(excess(survey, &before->deviation));
}

/* The first precision that is close enough. A model that rounds or switches for itself may never
 * get that close, since any error flips some of its decisions: then the first that is about as good
 * as any. False after an error. */
static bool search(struct bm_ctx *scratch, const struct bm_survey *survey, struct attempt *chosen)
{
    struct attempt attempts[MAX_ROUNDS + 1] = {*chosen};
    struct bm_noise *noise = NULL;
    double best = INFINITY;
    struct attempt *a = attempts;
    for (; a < attempts + MAX_ROUNDS && make_attempt(scratch, survey, false, a); a++) {
        *chosen = *a;
        if (excess(survey, &a->deviation) <= 1)
            return true;
        best = fmin(best, a->deviation.rms);
        bool has_stalled = a > attempts && fell_short(survey, a - 1, a);
        if (!next_precision(scratch, survey, a, has_stalled, &noise, &a[1].precision))
            break;
    }
    double enough = fmax(1.25 * best, policy_for(survey->calibration)->allowed.rms);
    for (a = attempts; a->deviation.rms > enough;)
        a++;
    *chosen = *a;
    return make_attempt(survey->graph->ctx, survey, true, chosen);
}

static const char *widths_text(struct bm_ctx *ctx, struct bm_interval bits)
{
    return bits.min == bits.max ? bm_format(ctx, "%d-bit", (int)bits.min)
                                : bm_format(ctx, "%d- to %d-bit", (int)bits.min, (int)bits.max);
}

static void take_in(struct bm_interval *widths, int64_t bits)
{
    *widths = (struct bm_interval){MIN(widths->min, bits), MAX(widths->max, bits)};
}

/* The widths at the layers that we quantised, and a comma; or nothing. */
static const char *layers_text(const struct bm_graph *g, const struct attempt *a)
{
    struct bm_interval words = {INT64_MAX, 0};
    struct bm_interval weights = words;
    for (int id = 0; id < g->n_ids; id++) {
        const struct bm_node *layer = a->made[id].layer;
        if (!layer)
            continue;
        take_in(&words, layer->in[0]->type.word.bits);
        take_in(&weights, (int64_t)g_bit_storage(
                              (gulong)bm_magnitude(bm_range_of(layer->in[BM_QCONV_WEIGHT]))) +
                              1);
    }
    return words.max ? bm_format(g->ctx, "%s words, %s weights, ", widths_text(g->ctx, words),
                                 widths_text(g->ctx, weights))
                     : "";
}

static const char *source_text(const struct bm_survey *survey)
{
    if (survey->samples)
        return "samples from --data";
    if (survey->families == BM_MAX_FAMILIES)
        return "synthetic inputs scaled 0..1, standardised and 0..255";
    GString *text = bm_string(survey->graph->ctx);
    for (int i = 0; i < survey->families; i++)
        g_string_append_printf(text, "%s from %g to %g", i ? " and" : "synthetic inputs",
                               survey->scalings[i].min, survey->scalings[i].max);
    return text->str;
}

static void announce(const struct bm_survey *survey, const struct attempt *a)
{
    const struct bm_calibration *c = survey->calibration;
    bm_say("calibrated on %s: %slargest error %.2g%% of full scale", source_text(survey),
           layers_text(survey->graph, a), 100 * a->deviation.max);
    if (!c->samples)
        bm_say("for narrower words and less hardware, give --data DIR%s",
               c->has_input_range ? "" : "; for other inputs, --input-range LO:HI");
}

/* The user's own widths on real samples give what they give. */
static bool check_hope(const struct bm_survey *survey, const struct attempt *a)
{
    const struct bm_graph *g = survey->graph;
    double limit = a->precision.is_fixed ? lenient_rms : hopeless_rms;
    BM_FOR_NODES (n, g)
        limit = n->type.word.bits ? lenient_rms : limit;
    if (a->deviation.rms <= limit || (a->precision.is_fixed && survey->samples))
        return true;
    bm_error(g->ctx, BM_IN_FILE(g->file),
             "no words of up to %d bits keep this model's results: they stray by %.2g%% of full "
             "scale",
             a->precision.is_fixed ? a->precision.bits : 32, 100 * a->deviation.rms);
    return !survey->samples &&
           bm_note(g->ctx, "calibrate on real samples, with --data DIR%s",
                   survey->calibration->has_input_range ? "" : ", or give --input-range LO:HI");
}

/* False after an error. */
static bool choose_precision(const struct bm_survey *survey, struct bm_precision *precision)
{
    const struct bm_calibration *c = survey->calibration;
    struct bm_ctx *ctx = survey->graph->ctx;
    int bits = c->asked_bits ? c->asked_bits : c->bits;
    *precision = (struct bm_precision){
        bits ? bits : FIRST_BITS, policy_for(c)->headroom, bits != 0,
        bm_alloc(ctx, (size_t)survey->graph->n_ids, sizeof *precision->extra)};
    if (bits && !c->asked_bits)
        return true;
    struct bm_ctx *scratch = bm_ctx_new();
    struct attempt a = {.precision = *precision};
    bool ok = (bits ? make_attempt(ctx, survey, true, &a) : search(scratch, survey, &a)) &&
              check_hope(survey, &a);
    /* No error at all means that the model gave every format itself. */
    if (ok && a.deviation.max > 0)
        announce(survey, &a);
    *precision = a.precision;
    bm_ctx_free(scratch);
    return ok;
}

static bool survey_evenly(struct bm_graph *g, const struct bm_calibration *calibration,
                          struct bm_survey *survey)
{
    const struct policy *policy = policy_for(calibration);
    int layers = 0;
    BM_FOR_NODES (n, g)
        layers += n->op == &bm_op_fconv;
    if (layers > 1 && !(bm_calibrate(g, calibration, policy->rough_runs, survey) &&
                        bm_equalise(g, survey, policy->channel_slack)))
        return false;
    return bm_calibrate(g, calibration, INT_MAX, survey);
}

struct bm_graph *bm_quantise(struct bm_graph *given, const struct bm_calibration *calibration)
{
    struct bm_ctx *ctx = given->ctx;
    if (bm_raw_graph(ctx, given))
        return given;
    struct bm_graph *g = bm_graph_clone(ctx, given);
    struct bm_survey survey;
    struct bm_precision precision;
    if (!bm_prepare_for_words(g) || !bm_check_quantisable(g) ||
        !survey_evenly(g, calibration, &survey) || !choose_precision(&survey, &precision))
        return NULL;
    struct bm_graph *model = bm_quantise_graph(ctx, &survey, &precision, g->outputs,
                                               BM_NEW(ctx, struct bm_made, (size_t)g->n_ids));
    if (model && !bm_raw_graph(ctx, model)) {
        bm_error(ctx, BM_IN_FILE(g->file),
                 "this model has no integer form: each input must be read in one format");
        return NULL;
    }
    return model && bm_finish_stage(model, "quantise") ? model : NULL;
}
