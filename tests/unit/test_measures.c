/* The measures of nearness and agreement, on examples worked by hand from their definitions. */
#include "tests/unit/unit.h"
#include "train/judge.h"
#include "train/measures.h"

enum { SIDE = 16 };

static void paint(uint8_t *picture, int top, int left, int height, int width)
{
    for (int y = top; y < top + height; y++)
        memset(picture + (ptrdiff_t)y * SIDE + left, 1, (size_t)width);
}

static struct bm_mask_scores score(const uint8_t *output, const uint8_t *target)
{
    struct bm_mask_tally tally = {0};
    bm_tally_masks(&tally, output, target, SIDE, SIDE);
    return bm_score_masks(&tally);
}

/* The reciprocals of the distances in a 5x5 window. */
static double all_weights(void)
{
    return 4 + 4 / sqrt(2) + 4 / 2.0 + 8 / sqrt(5) + 4 / sqrt(8);
}

TEST(a_missed_pixel_and_a_speck)
{
    uint8_t target[SIDE * SIDE] = {0}, output[SIDE * SIDE] = {0};
    paint(target, 4, 3, 1, 10); /* a line through two blocks, which is its own skeleton */
    paint(output, 4, 3, 1, 9);
    paint(output, 12, 12, 1, 2);
    struct bm_mask_scores s = score(output, target);
    CU_ASSERT_DOUBLE_EQUAL(s.f_measure, 100 * 18.0 / 21, 1e-9);
    CU_ASSERT_DOUBLE_EQUAL(s.pseudo_f_measure, s.f_measure, 1e-9);
    CU_ASSERT_DOUBLE_EQUAL(s.mean_iou, 50 * (9.0 / 12 + 244.0 / 247), 1e-9);
    CU_ASSERT_DOUBLE_EQUAL(s.psnr, 10 * log10(256.0 / 3), 1e-9);
    /* Each pixel of the speck differs from all round it; the missed one, from two of the line. */
    CU_ASSERT_DOUBLE_EQUAL(s.drd, (2 + 1.5 / all_weights()) / 2, 1e-9);
}

TEST(a_thinner_stroke_costs_no_pseudo_recall)
{
    uint8_t target[SIDE * SIDE] = {0}, output[SIDE * SIDE] = {0};
    paint(target, 5, 2, 5, 12);
    paint(output, 7, 2, 1, 12);
    CU_ASSERT_DOUBLE_EQUAL(score(output, target).f_measure, 100 * 24.0 / 72, 1e-9);
    CU_ASSERT_DOUBLE_EQUAL(score(output, target).pseudo_f_measure, 100, 1e-9);
    /* The skeleton is the middle row, less two pixels at each end. */
    memset(output, 0, sizeof output);
    paint(output, 5, 2, 5, 4);
    CU_ASSERT_DOUBLE_EQUAL(score(output, target).pseudo_f_measure, 100 * 2 * 0.25 / 1.25, 1e-9);
}

TEST(corners_and_blank_pictures)
{
    uint8_t blank[SIDE * SIDE] = {0}, corner[SIDE * SIDE] = {1};
    struct bm_mask_scores s = score(blank, blank);
    CU_ASSERT(s.f_measure == 100 && s.pseudo_f_measure == 100 && s.mean_iou == 100 && s.drd == 0);
    CU_ASSERT(isinf(s.psnr));
    CU_ASSERT_EQUAL(score(blank, corner).f_measure, 0);
    CU_ASSERT_EQUAL(score(corner, blank).f_measure, 0);
    CU_ASSERT_DOUBLE_EQUAL(score(corner, blank).drd,
                           (3 + 1 / sqrt(2) + 2 / sqrt(5) + 1 / sqrt(8)) / all_weights(), 1e-9);
}

TEST(agreement_is_the_same_class_or_the_variance_kept)
{
    float original[] = {100, 1, 102, 3, 0, 5, 98, -1}, rewritten[] = {101, 1, 102, 5, 6, 5, 98, -1};
    struct bm_judge judge = {BM_SAME_CLASS, .original = {4, 2, .values = original}};
    CU_ASSERT_DOUBLE_EQUAL(
        bm_judge_predictions(&judge, &(struct bm_predictions){4, 2, .values = rewritten}), 75,
        1e-9);
    /* Of two samples: the means are 101 and 2, so the variance adds up to 4. */
    judge = (struct bm_judge){BM_SAME_VARIANCE, .original = {2, 2, .values = original}};
    CU_ASSERT_DOUBLE_EQUAL(bm_judge_predictions(&judge, &judge.original), 100, 0);
    CU_ASSERT_DOUBLE_EQUAL(
        bm_judge_predictions(&judge, &(struct bm_predictions){2, 2, .values = rewritten}), 0, 0);
    rewritten[3] = 3;
    CU_ASSERT_DOUBLE_EQUAL(
        bm_judge_predictions(&judge, &(struct bm_predictions){2, 2, .values = rewritten}), 75,
        1e-9);
    rewritten[3] = NAN;
    CU_ASSERT_DOUBLE_EQUAL(
        bm_judge_predictions(&judge, &(struct bm_predictions){2, 2, .values = rewritten}), 0, 0);
}
