/* The measures of document binarisation, from counts over two-level pictures. */
#include "train/masks.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>

enum { DRD_REACH = 2, DRD_BLOCK = 8 };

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

double bm_psnr(double peak, double squared_error)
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
        .psnr = bm_psnr(1, 1 - share_right(found + blank, wrong)),
        .drd = tally->distortion / (double)MAX(tally->mixed_blocks, 1),
    };
}
