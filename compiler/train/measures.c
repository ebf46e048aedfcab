/* Scoring a model against targets. Patches are pasted together first, and scored as whole pages. */
#include "train/measures.h"

#include <math.h>

#include "data/pages.h"
#include "train/head.h"

enum { MOST_PREDICTED = 1 << 24 }; /* values to hold at once */

static void survey(struct bm_targets *t)
{
    g_autofree float *target = g_new(float, (size_t)t->width);
    float least = INFINITY, most = -INFINITY;
    int64_t ones = 0, zeros = 0;
    for (int i = 0; i < t->samples.count; i++) {
        bm_sample_fill(&t->samples, i, target);
        for (int k = 0; k < t->width; k++) {
            least = MIN(least, target[k]);
            most = MAX(most, target[k]);
            ones += target[k] == 1;
            zeros += target[k] == 0;
        }
    }
    t->two_level = t->samples.feed.height > 1 && t->samples.feed.channels == 1 &&
                   ones + zeros == (int64_t)t->samples.count * t->width;
    t->foreground = ones <= zeros;
    t->peak = least >= 0 && most <= 1 ? 1 : (double)most - least;
}

bool bm_find_targets(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples,
                     struct bm_targets *targets)
{
    struct bm_type output = g->outputs[0].node->type;
    output.dtype = BM_F32;
    *targets = (struct bm_targets){.width = (int)bm_type_span(&output, 1, output.rank)};
    if (!bm_sample_targets(ctx, samples, &output, &targets->samples))
        return false;
    survey(targets);
    return true;
}

/* What is fitted to 0 and 1 may stray past them, but not in most places. */
static bool are_logits(const struct bm_targets *t, const float *outputs, size_t count)
{
    size_t strays = 0;
    for (size_t k = 0; t->two_level && k < count; k++)
        strays += fabsf(outputs[k] - 0.5F) > 1;
    return 2 * strays > count;
}

static const float *sigmoid_of(struct bm_ctx *ctx, const float *logits, size_t count)
{
    float *probabilities = BM_NEW(ctx, float, count);
    for (size_t k = 0; k < count; k++)
        probabilities[k] = 1 / (1 + expf(-logits[k]));
    return probabilities;
}

/* What is scored as one: a page, or a run of samples. Both arrays are [count, height, width]. */
struct sheet {
    const float *output, *target;
    int count, height, width;
    size_t values;
    bool reads_logits;
};

/* Of `count` samples from `first`, which are a page's if they are patches. */
static struct sheet sheet_of(struct bm_ctx *ctx, const struct bm_targets *t, int first, int count,
                             const float *outputs)
{
    const struct bm_feed *feed = &t->samples.feed;
    const struct bm_pages *pages = t->samples.pages;
    size_t size = (size_t)t->width;
    float *targets = BM_NEW(ctx, float, (size_t)count *size);
    for (int i = 0; i < count; i++)
        bm_sample_fill(&t->samples, first + i, targets + (size_t)i * size);
    bool logits = are_logits(t, outputs, (size_t)count * size);
    if (logits)
        outputs = sigmoid_of(ctx, outputs, (size_t)count * size);
    if (!pages)
        return (struct sheet){
            outputs, targets, count, feed->height, feed->width, (size_t)count * size, logits};

    const int32_t *patches = t->samples.pick + first;
    const struct bm_page *page = bm_page_at(pages, bm_patch_at(pages, patches[0])->page);
    int zoom = feed->height / pages->height, height = zoom * page->height,
        width = zoom * page->width;
    size_t values = (size_t)height * (size_t)width * (size_t)feed->channels;
    float *output = BM_NEW(ctx, float, values), *target = BM_NEW(ctx, float, values);
    for (size_t k = 0; count < page->count && k < values; k++)
        output[k] = target[k] = (float)!t->foreground; /* patches that are absent are blank */
    for (int i = 0; i < count; i++) {
        bm_paste_patch(output, pages, patches[i], feed, outputs + (size_t)i * size);
        bm_paste_patch(target, pages, patches[i], feed, targets + (size_t)i * size);
    }
    return (struct sheet){output, target, 1, height, width, values, logits};
}

static int sheet_length(const struct bm_targets *t, int first)
{
    return t->samples.pages ? bm_samples_of_page(&t->samples, first)
                            : CLAMP(MOST_PREDICTED / MAX(t->width, 1), 1, t->samples.count - first);
}

static bool is_foreground(const struct bm_targets *t, float value)
{
    return (value >= 0.5F) == t->foreground;
}

/* Two-level scores, as they are summed. A page's tally is scored at its end. */
struct marks {
    bool only_f_measure;
    struct bm_mask_tally tally;
    struct bm_mask_scores sums;
    int scored;
};

static void score_tally(struct marks *marks)
{
    struct bm_mask_scores s = bm_score_masks(&marks->tally), *sums = &marks->sums;
    *sums = (struct bm_mask_scores){
        sums->f_measure + s.f_measure, sums->pseudo_f_measure + s.pseudo_f_measure,
        sums->mean_iou + s.mean_iou, sums->psnr + s.psnr, sums->drd + s.drd};
    marks->tally = (struct bm_mask_tally){0};
    marks->scored++;
}

static void mark_sheet(struct marks *marks, const struct bm_targets *t, const struct sheet *sheet)
{
    size_t area = (size_t)sheet->height * (size_t)sheet->width;
    g_autofree uint8_t *output = g_malloc(area), *target = g_malloc(area);
    for (size_t at = 0; at < sheet->values; at += area) {
        for (size_t k = 0; k < area; k++) {
            output[k] = is_foreground(t, sheet->output[at + k]);
            target[k] = is_foreground(t, sheet->target[at + k]);
            if (marks->only_f_measure)
                marks->tally.pixels[target[k]][output[k]]++;
        }
        if (!marks->only_f_measure)
            bm_tally_masks(&marks->tally, output, target, sheet->height, sheet->width);
    }
    if (t->samples.pages)
        score_tally(marks);
}

static struct bm_mask_scores mean_marks(struct marks *marks)
{
    if (!marks->scored)
        score_tally(marks);
    const struct bm_mask_scores *s = &marks->sums;
    int n = marks->scored;
    return (struct bm_mask_scores){s->f_measure / n, s->pseudo_f_measure / n, s->mean_iou / n,
                                   s->psnr / n, s->drd / n};
}

double bm_f_measure(const struct bm_targets *targets, const float *outputs)
{
    struct marks marks = {.only_f_measure = true};
    for (int first = 0, count; first < targets->samples.count; first += count) {
        struct bm_ctx *scratch = bm_ctx_new();
        count = sheet_length(targets, first);
        struct sheet sheet =
            sheet_of(scratch, targets, first, count, outputs + (ptrdiff_t)first * targets->width);
        mark_sheet(&marks, targets, &sheet);
        bm_ctx_free(scratch);
    }
    return mean_marks(&marks).f_measure;
}

static double squared_distance(const struct sheet *sheet)
{
    double sum = 0;
    for (size_t k = 0; k < sheet->values; k++) {
        double error = (double)sheet->output[k] - sheet->target[k];
        sum += error * error;
    }
    return sum;
}

static bool measure(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples,
                    bool with_masks, struct bm_nearness *near)
{
    *near = (struct bm_nearness){0};
    const struct bm_targets *t = &near->targets;
    struct marks marks = {0};
    size_t values = 0;
    bool ok = bm_find_targets(ctx, g, samples, &near->targets);
    for (int first = 0, count; ok && first < samples->count; first += count) {
        struct bm_ctx *scratch = bm_ctx_new();
        count = sheet_length(t, first);
        struct bm_samples some = bm_samples_slice(samples, first, count);
        struct bm_predictions outputs;
        if ((ok = bm_predict(scratch, g, &some, false, &outputs))) {
            struct sheet sheet = sheet_of(scratch, t, first, count, outputs.values);
            near->squared_error += squared_distance(&sheet);
            near->pictures += sheet.count;
            near->reads_logits |= sheet.reads_logits;
            values += sheet.values;
            if (with_masks && t->two_level)
                mark_sheet(&marks, t, &sheet);
        }
        bm_ctx_close(scratch, ctx);
    }
    near->squared_error /= (double)MAX(values, 1);
    near->psnr = bm_psnr(t->peak, near->squared_error);
    near->masks = mean_marks(&marks);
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
