/* Holding samples out, and finding them again. A record is believed only if the samples it leads to
 * have its checksum, so it is never applied to another data set. */
#include "train/validation.h"

#include <jansson.h>
#include <zlib.h>

#include "frontend/frontend.h"
#include "train/predict.h"

enum { MOST_HELD_OUT = 5000, HELD_OUT_ONE_IN = 10, TRIAL_SAMPLES = 1000 };

/* Accuracies, in percent: under the first, other preprocessing is tried; under the second, or if
 * that gains the third, the user is told. */
static const double DOUBTFUL = 90, FAR_TOO_LOW = 50, CLEAR_GAIN = 5;

static const struct bm_preprocess usual_preprocessing[] = {
    {.scale = 1.0F / 255, .channels = 1, .std = {1}},
    {.scale = 1, .channels = 1, .std = {1}},
    {.scale = 1.0F / 255, .channels = 1, .mean = {0.5F}, .std = {0.5F}},
    {.scale = 1.0F / 255, .channels = 1, .mean = {0.1307F}, .std = {0.3081F}}, /* MNIST's */
    {1.0F / 255, 3, {0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}},       /* ImageNet's */
};

uint32_t bm_samples_checksum(const struct bm_samples *samples)
{
    const struct bm_feed *feed = &samples->feed;
    size_t bytes = (size_t)feed->height * (size_t)feed->width * (size_t)feed->channels;
    const uint8_t *stored = samples->pixels ? samples->pixels : (const uint8_t *)samples->values;
    bytes *= samples->pixels ? 1 : sizeof *samples->values;
    uLong crc = 0;
    for (int i = 0; i < samples->count; i++)
        crc = crc32_z(crc, stored + (size_t)samples->pick[i] * bytes, bytes);
    return (uint32_t)crc;
}

/* `all` may be either of the parts. */
static void cut(struct bm_ctx *ctx, const struct bm_samples *all, uint64_t seed, int count,
                struct bm_samples *part, struct bm_samples *rest)
{
    struct bm_samples shuffled = bm_samples_shuffled(ctx, all, seed);
    *part = bm_samples_slice(&shuffled, 0, count);
    *rest = bm_samples_slice(&shuffled, count, shuffled.count - count);
}

/* Moves the samples that g's record names from `train` to `choose`, if they are there. */
static bool follow_record(struct bm_graph *g, struct bm_split *split)
{
    const char *text = g_tree_lookup(g->metadata, BM_META_VALIDATION);
    json_t *record = text ? json_loads(text, 0, NULL) : NULL;
    json_int_t seed = 0, count = 0, crc = 0;
    bool whole = record && json_unpack(record, "{sIsIsI}", "seed", &seed, "count", &count, "crc32",
                                       &crc) == 0;
    json_decref(record);
    if (!whole || count < 1 || count >= split->train.count)
        return false;
    struct bm_samples held, rest;
    cut(g->ctx, &split->train, (uint64_t)seed, (int)count, &held, &rest);
    if (bm_samples_checksum(&held) != crc)
        return false;
    *split = (struct bm_split){rest, held, split->report, "the model's validation split",
                               split->report_text};
    return true;
}

static void hold_out(struct bm_ctx *ctx, struct bm_split *split, float share, uint64_t seed)
{
    int all = split->train.count;
    int count = share > 0 ? (int)MIN(lround((double)share * all), all - 1)
                          : MIN(all / HELD_OUT_ONE_IN, MOST_HELD_OUT);
    cut(ctx, &split->train, seed, count, &split->choose, &split->train);
}

static void use_given(struct bm_split *split, const struct bm_samples *val)
{
    split->choose = *val;
    split->choose_text = "--val";
}

bool bm_split_for_training(struct bm_graph *g, const struct bm_train_options *options,
                           struct bm_split *split)
{
    const struct bm_samples *train = &options->data->train, *val = options->val;
    uint64_t seed = options->seed;
    *split = (struct bm_split){.train = *train};
    if (train->count == 0 || (!train->labels && !train->targets.data))
        return bm_error(
            g->ctx, NULL,
            "training needs a training split with labels or targets, and --data has none");
    if (follow_record(g, split)) {
        if (options->holdout > 0)
            bm_say(
                "note: the model already has a validation split, which --holdout does not change");
    } else {
        g_tree_remove(g->metadata, BM_META_VALIDATION);
        split->choose_text = "the validation split";
        if (!val)
            hold_out(g->ctx, split, options->holdout, seed);
        /* A model that comes trained has probably seen the samples that are held out now. */
        if (split->choose.count && g_tree_lookup(g->metadata, BM_META_UNTRAINED))
            g_tree_insert(g->metadata, BM_META_VALIDATION,
                          bm_format(g->ctx, "{\"seed\": %lld, \"count\": %d, \"crc32\": %lld}",
                                    (long long)seed, split->choose.count,
                                    (long long)bm_samples_checksum(&split->choose)));
        else if (!val)
            split->choose_text = "samples held out now, which the model may have seen before";
    }
    if (val)
        use_given(split, val);
    return true;
}

static void halve(struct bm_ctx *ctx, struct bm_split *split, const struct bm_samples *samples,
                  const char *text, uint64_t seed)
{
    cut(ctx, samples, seed, samples->count / 2, &split->choose, &split->report);
    split->choose_text = bm_format(ctx, "a seeded half of %s", text);
    split->report_text = bm_format(ctx, "the other half of %s", text);
}

bool bm_split_for_rewrite(struct bm_graph *g, const struct bm_dataset *data,
                          const struct bm_samples *val, uint64_t seed, struct bm_split *split)
{
    *split = (struct bm_split){data->train, .report = data->test, .report_text = "the test split"};
    follow_record(g, split);
    if (val)
        use_given(split, val);
    if (split->choose.count == 0 && data->test.count == 0) {
        hold_out(g->ctx, split, 0, seed);
        split->choose_text = "the samples held out now, which the original may have seen";
    }
    if (split->choose.count == 0)
        halve(g->ctx, split, &data->test, "the test split", seed);
    else if (data->test.count == 0)
        halve(g->ctx, split, &split->choose, split->choose_text, seed);
    if (split->choose.count == 0)
        return bm_error(
            g->ctx, NULL,
            "a rewrite is judged on samples that it is not tuned on, and --data has too "
            "few; give it a test split");
    return true;
}

bool bm_check_preprocessing(struct bm_graph *g, const struct bm_samples *samples, double percent)
{
    if (percent >= DOUBTFUL || !samples->pixels)
        return true;
    struct bm_samples trial = bm_samples_slice(samples, 0, TRIAL_SAMPLES);
    GString *scores = bm_string(g->ctx);
    double best = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(usual_preprocessing); i++) {
        const struct bm_preprocess *usual = &usual_preprocessing[i];
        if (usual->channels != 1 && usual->channels != trial.feed.channels)
            continue;
        double score = 0;
        trial.feed.preprocess = *usual;
        if (!bm_accuracy(g->ctx, g, &trial, &score))
            return false;
        g_string_append_printf(scores, "\n  %5.1f%% with %s", score,
                               bm_preprocess_text(g->ctx, usual));
        best = MAX(best, score);
    }
    if (percent < FAR_TOO_LOW || best > percent + CLEAR_GAIN)
        bm_say("note: the original scores only %.1f%% with %s, so the preprocessing is probably "
               "wrong; the usual choices score:%s",
               percent, bm_preprocess_text(g->ctx, &samples->feed.preprocess), scores->str);
    return true;
}
