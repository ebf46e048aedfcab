/* Squared error for any targets, and the measures of document binarisation for two-level ones. */
#include "train/measures.h"

#include <math.h>

#include "train/head.h"

enum {
    DRD_REACH = 2,
    DRD_BLOCK = 8,
    MOST_PREDICTED = 1 << 24, /* values to hold at once */
};

struct mask {
    const uint8_t *pixels;
    int height, width;
};

static bool inside(struct mask m, int y, int x)
{
    return y >= 0 && y < m.height && x >= 0 && x < m.width;
}

static bool level_at(struct mask m, int y, int x)
{
    return inside(m, y, x) && m.pixels[(ptrdiff_t)y * m.width + x];
}

/* Guo and Hall's test: the pixel joins nothing, ends no line, and lies on the side that this half
 * of a round peels. */
static bool can_peel(struct mask m, int y, int x, int half)
{
    static const int down[] = {-1, -1, 0, 1, 1, 1, 0, -1}, right[] = {0, 1, 1, 1, 0, -1, -1, -1};
    bool p[8]; /* clockwise, from above or from below */
    for (int i = 0; i < 8; i++)
        p[(i + 4 * half) % 8] = level_at(m, y + down[i], x + right[i]);
    int crossings = 0, before = 0, after = 0;
    for (int i = 0; i < 8; i += 2) {
        crossings += !p[i] && (p[i + 1] || p[(i + 2) % 8]);
        before += p[(i + 7) % 8] || p[i];
        after += p[i] || p[i + 1];
    }
    int neighbours = MIN(before, after);
    return crossings == 1 && neighbours >= 2 && neighbours <= 3 &&
           !((p[4] || p[5] || !p[7]) && p[6]);
}

/* The caller frees it. */
static uint8_t *skeleton_of(struct mask target)
{
    size_t area = (size_t)target.height * (size_t)target.width;
    uint8_t *thinned = g_memdup2(target.pixels, area);
    g_autofree uint8_t *before = g_malloc(area);
    struct mask last = {before, target.height, target.width};
    for (int half = 0, idle = 0; idle < 2; half = !half) {
        memcpy(before, thinned, area);
        for (int i = 0; i < (int)area; i++)
            thinned[i] = before[i] && !can_peel(last, i / target.width, i % target.width, half);
        idle = memcmp(before, thinned, area) == 0 ? idle + 1 : 0;
    }
    return thinned;
}

/* Of a wrong pixel: the share of its neighbours in the target that differ from it, each weighed by
 * the reciprocal of its distance. */
static double distortion_at(struct mask target, int y, int x)
{
    double differing = 0, all = 0;
    for (int down = -DRD_REACH; down <= DRD_REACH; down++) {
        for (int right = -DRD_REACH; right <= DRD_REACH; right++) {
            double weight = down || right ? 1 / sqrt(down * down + right * right) : 0;
            all += weight;
            if (inside(target, y + down, x + right) &&
                level_at(target, y + down, x + right) == level_at(target, y, x))
                differing += weight;
        }
    }
    return differing / all;
}

static bool block_is_mixed(struct mask m, int top, int left)
{
    for (int y = top; y < MIN(top + DRD_BLOCK, m.height); y++)
        for (int x = left; x < MIN(left + DRD_BLOCK, m.width); x++)
            if (level_at(m, y, x) != level_at(m, top, left))
                return true;
    return false;
}

void bm_tally_masks(struct bm_mask_tally *tally, const uint8_t *output, const uint8_t *target,
                    int height, int width)
{
    struct mask right = {target, height, width};
    g_autofree uint8_t *skeleton = skeleton_of(right);
    for (int i = 0; i < height * width; i++) {
        int y = i / width, x = i % width;
        tally->pixels[target[i]][output[i]]++;
        tally->skeleton[output[i]] += skeleton[i];
        if (output[i] != target[i])
            tally->distortion += distortion_at(right, y, x);
        if (y % DRD_BLOCK == 0 && x % DRD_BLOCK == 0)
            tally->mixed_blocks += block_is_mixed(right, y, x);
    }
}

/* With nothing to get right or wrong, the score is full. */
static double share_right(int64_t right, int64_t wrong)
{
    return right + wrong ? (double)right / (double)(right + wrong) : 1;
}

static double harmonic_mean(double a, double b)
{
    return a + b > 0 ? 2 * a * b / (a + b) : 0;
}

static double psnr(double peak, double squared_error)
{
    return squared_error == 0 ? INFINITY : 10 * log10(peak * peak / squared_error);
}

struct bm_mask_scores bm_score_masks(const struct bm_mask_tally *tally)
{
    int64_t found = tally->pixels[1][1], missed = tally->pixels[1][0];
    int64_t invented = tally->pixels[0][1], blank = tally->pixels[0][0], wrong = missed + invented;
    double precision = share_right(found, invented);
    return (struct bm_mask_scores){
        .f_measure = 100 * harmonic_mean(precision, share_right(found, missed)),
        .pseudo_f_measure =
            100 * harmonic_mean(precision, share_right(tally->skeleton[1], tally->skeleton[0])),
        .mean_iou = 50 * (share_right(found, wrong) + share_right(blank, wrong)),
        .psnr = psnr(1, 1 - share_right(found + blank, wrong)),
        .drd = tally->distortion / (double)MAX(tally->mixed_blocks, 1),
    };
}

/* Sets `two_level` and `foreground`, and returns the peak for PSNR. */
static double survey(const struct bm_samples *targets, float *target, int width,
                     struct bm_nearness *near)
{
    double least = INFINITY, most = -INFINITY;
    int64_t ones = 0, zeros = 0;
    for (int i = 0; i < targets->count; i++) {
        bm_sample_fill(targets, i, target);
        for (int k = 0; k < width; k++) {
            least = MIN(least, target[k]);
            most = MAX(most, target[k]);
            ones += target[k] == 1;
            zeros += target[k] == 0;
        }
    }
    near->two_level = targets->feed.height > 1 && targets->feed.channels == 1 &&
                      ones + zeros == (int64_t)targets->count * width;
    near->foreground = ones <= zeros;
    return least >= 0 && most <= 1 ? 1 : most - least;
}

static void add_sample(struct bm_nearness *near, const struct bm_feed *feed, const float *output,
                       const float *target, int width)
{
    for (int k = 0; k < width; k++)
        near->squared_error += ((double)output[k] - target[k]) * ((double)output[k] - target[k]);
    if (!near->two_level)
        return;
    g_autofree uint8_t *levels = g_malloc_n(2, (size_t)width);
    for (int k = 0; k < width; k++) {
        levels[k] = (output[k] >= 0.5F) == near->foreground;
        levels[width + k] = (target[k] >= 0.5F) == near->foreground;
    }
    bm_tally_masks(&near->tally, levels, levels + width, feed->height, feed->width);
}

static bool measure(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples,
                    bool with_masks, struct bm_nearness *near)
{
    struct bm_type output = g->outputs[0].node->type;
    output.dtype = BM_F32;
    struct bm_samples targets;
    if (!bm_sample_targets(ctx, samples, &output, &targets))
        return false;
    int width = (int)bm_type_span(&output, 1, output.rank),
        at_once = MAX(MOST_PREDICTED / MAX(width, 1), 1);
    float *target = BM_NEW(ctx, float, (size_t)width);
    *near = (struct bm_nearness){0};
    double peak = survey(&targets, target, width, near);
    near->two_level = near->two_level && with_masks;
    bool ok = true;
    for (int first = 0; ok && first < samples->count; first += at_once) {
        struct bm_ctx *scratch = bm_ctx_new();
        struct bm_samples some = bm_samples_slice(samples, first, at_once);
        struct bm_predictions outputs;
        ok = bm_predict(scratch, g, &some, false, &outputs);
        for (int i = 0; ok && i < some.count; i++) {
            bm_sample_fill(&targets, first + i, target);
            add_sample(near, &targets.feed, outputs.values + (ptrdiff_t)i * width, target, width);
        }
        bm_ctx_close(scratch, ctx);
    }
    near->squared_error /= MAX((double)samples->count * width, 1);
    near->psnr = psnr(peak, near->squared_error);
    return ok;
}

bool bm_measure_nearness(struct bm_ctx *ctx, const struct bm_graph *g,
                         const struct bm_samples *samples, struct bm_nearness *nearness)
{
    return measure(ctx, g, samples, true, nearness);
}

bool bm_scores_by_label(const struct bm_graph *g, const struct bm_samples *samples,
                        enum bm_loss_id loss)
{
    return bm_classifies(g, samples, loss) && (samples->labels || !samples->targets.data);
}

bool bm_score(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples,
              enum bm_loss_id loss, struct bm_score *score)
{
    *score = (struct bm_score){.is_accuracy = bm_scores_by_label(g, samples, loss)};
    struct bm_nearness near = {0};
    if (score->is_accuracy ? !bm_accuracy(ctx, g, samples, &score->value)
                           : !measure(ctx, g, samples, false, &near))
        return false;
    if (!score->is_accuracy)
        score->value = near.squared_error;
    score->text = score->is_accuracy ? bm_format(ctx, "accuracy: %.2f%%", score->value)
                                     : bm_format(ctx, "mean squared error: %.6g", score->value);
    return true;
}

const char *bm_score_text(struct bm_ctx *ctx, const struct bm_graph *g,
                          const struct bm_samples *samples, enum bm_loss_id loss)
{
    struct bm_score score;
    return bm_score(ctx, g, samples, loss, &score) ? score.text : NULL;
}
