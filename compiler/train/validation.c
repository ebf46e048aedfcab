/* Holding samples out, and finding them again. A record is believed only if the samples it leads to
 * have its checksum, so it is never applied to another data set. */
#include "train/validation.h"

#include <jansson.h>
#include <zlib.h>

#include "base/text.h"
#include "frontend/frontend.h"

enum { MOST_HELD_OUT = 5000, HELD_OUT_ONE_IN = 10 };

static size_t stored_size(const struct bm_samples *samples)
{
    const struct bm_feed *feed = &samples->feed;
    size_t count = (size_t)feed->height * (size_t)feed->width * (size_t)feed->channels;
    return count * (samples->pixels ? 1 : sizeof *samples->values);
}

static const uint8_t *stored_sample(const struct bm_samples *samples, int i)
{
    const uint8_t *stored = samples->pixels ? samples->pixels : (const uint8_t *)samples->values;
    return stored + (size_t)samples->pick[i] * stored_size(samples);
}

uint32_t bm_samples_checksum(const struct bm_samples *samples)
{
    uLong crc = 0;
    for (int i = 0; i < samples->count; i++)
        crc = crc32_z(crc, stored_sample(samples, i), stored_size(samples));
    return (uint32_t)crc;
}

/* `all`, less the samples that `others` has too. Each of those takes out only one copy, so data
 * whose samples repeat by nature keeps most of them. */
static struct bm_samples without(struct bm_ctx *ctx, const struct bm_samples *all,
                                 const struct bm_samples *others)
{
    g_autoptr(GHashTable) copies =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    int *counts = BM_NEW(ctx, int, (size_t)others->count);
    for (int i = 0; i < others->count; i++) {
        GBytes *sample = g_bytes_new_static(stored_sample(others, i), stored_size(others));
        int *count = g_hash_table_lookup(copies, sample);
        count = count ? count : &counts[i];
        ++*count;
        g_hash_table_insert(copies, sample, count);
    }
    int32_t *pick = BM_NEW(ctx, int32_t, (size_t)all->count);
    struct bm_samples rest = bm_samples_slice(all, 0, 0);
    rest.pick = pick;
    for (int i = 0; i < all->count; i++) {
        g_autoptr(GBytes) sample = g_bytes_new_static(stored_sample(all, i), stored_size(all));
        int *count = g_hash_table_lookup(copies, sample);
        if (!count || (*count)-- <= 0)
            pick[rest.count++] = all->pick[i];
    }
    return rest;
}

/* `part` was cut with `seed`. */
static void record(struct bm_graph *g, const char *key, const struct bm_samples *part,
                   uint64_t seed)
{
    g_tree_insert(g->metadata, (char *)key,
                  bm_format(g->ctx, "{\"seed\": %lld, \"count\": %d, \"crc32\": %lld}",
                            (long long)seed, part->count, (long long)bm_samples_checksum(part)));
}

/* Cuts `all` as g's record says. False if there is none, or it speaks of other samples. */
static bool cut_as_recorded(const struct bm_graph *g, const char *key, const struct bm_samples *all,
                            struct bm_samples *part, struct bm_samples *rest)
{
    const char *text = g_tree_lookup(g->metadata, key);
    json_t *fields = text ? json_loads(text, 0, NULL) : NULL;
    json_int_t seed = 0, count = 0, crc = 0;
    bool whole = fields && json_unpack(fields, "{sIsIsI}", "seed", &seed, "count", &count, "crc32",
                                       &crc) == 0;
    json_decref(fields);
    if (!whole || count < 1 || count >= all->count)
        return false;
    bm_samples_cut(g->ctx, all, (uint64_t)seed, (int)count, part, rest);
    return bm_samples_checksum(part) == crc;
}

/* Moves the samples that g was not trained on from `train` to `choose`, if they are there. */
static bool follow_record(const struct bm_graph *g, struct bm_split *split)
{
    struct bm_samples held, rest;
    if (!cut_as_recorded(g, BM_META_VALIDATION, &split->train, &held, &rest))
        return false;
    *split = (struct bm_split){rest, held, split->report, "the model's validation split",
                               split->report_text};
    return true;
}

bool bm_unchosen_samples(const struct bm_graph *g, const struct bm_samples *test,
                         struct bm_samples *unchosen)
{
    struct bm_samples chosen;
    return cut_as_recorded(g, BM_META_CHOSEN, test, &chosen, unchosen);
}

static void hold_out(struct bm_ctx *ctx, struct bm_split *split, float share, uint64_t seed)
{
    int all = split->train.count;
    int count = share > 0 ? (int)MIN(lround((double)share * all), all - 1)
                          : MIN(all / HELD_OUT_ONE_IN, MOST_HELD_OUT);
    bm_samples_cut(ctx, &split->train, seed, count, &split->choose, &split->train);
}

static void halve(struct bm_ctx *ctx, struct bm_split *split, const struct bm_samples *samples,
                  const char *text, uint64_t seed)
{
    bm_samples_cut(ctx, samples, seed, samples->count / 2, &split->choose, &split->report);
    split->choose_text = bm_format(ctx, "a seeded half of %s", text);
    split->report_text = bm_format(ctx, "the other half of %s", text);
}

static void halve_test(struct bm_graph *g, struct bm_split *split, uint64_t seed)
{
    halve(g->ctx, split, &split->report, "the test split", seed);
    record(g, BM_META_CHOSEN, &split->choose, seed);
}

static const char *less_given(struct bm_ctx *ctx, const char *text, int count)
{
    return count ? bm_format(ctx, "%s, less %s that --val has too", text, bm_thousands(ctx, count))
                 : text;
}

/* --val may name some or all of the test split. If that would leave less than half, it gets half.
 */
static void share_test(struct bm_graph *g, struct bm_split *split, const struct bm_samples *val,
                       uint64_t seed)
{
    struct bm_samples rest = without(g->ctx, &split->report, val);
    if (rest.count < split->report.count - rest.count) {
        halve_test(g, split, seed);
        split->choose = without(g->ctx, val, &split->report);
        split->choose_text = "--val, less a seeded half of the test split, which it has too";
        split->report_text = "that half of the test split";
        return;
    }
    split->report_text = less_given(g->ctx, "the test split", split->report.count - rest.count);
    split->report = rest;
    split->choose = *val;
    split->choose_text = "--val";
}

struct bm_samples bm_test_apart_from(struct bm_graph *g, const struct bm_samples *test,
                                     const struct bm_samples *val, uint64_t seed)
{
    struct bm_split split = {.report = *test};
    if (val)
        share_test(g, &split, val, seed);
    return split.report;
}

/* False after an error. */
static bool use_given(struct bm_graph *g, struct bm_split *split, const struct bm_samples *val,
                      uint64_t seed)
{
    share_test(g, split, val, seed);
    int all = split->train.count;
    split->train = without(g->ctx, &split->train, val);
    if (split->train.count == all)
        return true;
    split->choose_text =
        bm_format(g->ctx, "%s, %s of them taken out of the training split", split->choose_text,
                  bm_thousands(g->ctx, all - split->train.count));
    if (split->train.count)
        return true;
    bm_error(g->ctx, BM_IN_FILE(val->path), "--val has all the training samples");
    return bm_note(g->ctx, "give it samples that the model is not trained on, or leave it out");
}

bool bm_split_for_training(struct bm_graph *g, const struct bm_train_options *options,
                           struct bm_split *split)
{
    const struct bm_samples *train = &options->data->train, *val = options->val;
    uint64_t seed = options->seed;
    *split = (struct bm_split){*train, .report = options->data->test};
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
            record(g, BM_META_VALIDATION, &split->choose, seed);
        else if (!val)
            split->choose_text = "samples held out now, which the model may have seen before";
    }
    return !val || use_given(g, split, val, seed);
}

bool bm_split_for_rewrite(struct bm_graph *g, const struct bm_dataset *data,
                          const struct bm_samples *val, uint64_t seed, struct bm_split *split)
{
    *split = (struct bm_split){data->train, .report = data->test, .report_text = "the test split"};
    follow_record(g, split);
    if (val && !use_given(g, split, val, seed))
        return false;
    if (split->choose.count == 0 && data->test.count == 0) {
        hold_out(g->ctx, split, 0, seed);
        split->choose_text = "the samples held out now, which the original may have seen";
    }
    if (split->choose.count == 0 && !val)
        halve_test(g, split, seed);
    else if (data->test.count == 0)
        halve(g->ctx, split, &split->choose, split->choose_text, seed);
    if (split->choose.count == 0)
        return bm_error(
            g->ctx, NULL,
            "a rewrite is judged on samples that it is not tuned on, and --data has too "
            "few; give it a test split");
    return true;
}
