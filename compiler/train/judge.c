/* Accuracy where there are classes and labels, the F-measure where there are two-level targets, and
 * agreement with the original everywhere else. */
#include "train/judge.h"

#include "train/head.h"

/* Each element's variance is about its own mean over the samples, so a model that ignores its input
 * scores 0 at best, however large the outputs' constant part is. */
static double variance_explained(const struct bm_predictions *original, const float *values)
{
    size_t width = (size_t)original->width, count = (size_t)original->count * width;
    g_autofree double *sums = g_new0(double, width);
    for (size_t i = 0; i < count; i++)
        sums[i % width] += original->values[i];
    double error = 0, spread = 0;
    for (size_t i = 0; i < count; i++) {
        double right = original->values[i], from_mean = right - sums[i % width] / original->count;
        error += (values[i] - right) * (values[i] - right);
        spread += from_mean * from_mean;
    }
    if (error == 0)
        return 1;
    return error < spread ? 1 - error / spread : 0;
}

double bm_judge_predictions(const struct bm_judge *judge, const struct bm_predictions *predictions)
{
    assert(predictions->count == judge->original.count &&
           predictions->width == judge->original.width);
    if (judge->measure == BM_SAME_VARIANCE)
        return 100 * variance_explained(&judge->original, predictions->values);
    if (judge->measure == BM_F_MEASURE)
        return bm_f_measure(&judge->targets, predictions->values);
    int same = 0;
    for (int i = 0; i < predictions->count; i++)
        same += bm_predicted_class(predictions, i) ==
                (judge->measure == BM_ACCURACY ? bm_sample_label(judge->samples, i)
                                               : bm_predicted_class(&judge->original, i));
    return 100.0 * same / MAX(predictions->count, 1);
}

/* Targets that do not fit are no fault, since a rewrite can do without any. */
static bool has_masks(struct bm_ctx *ctx, const struct bm_graph *g,
                      const struct bm_samples *samples, struct bm_targets *targets)
{
    struct bm_mark mark = bm_mark(ctx);
    bool found = bm_find_targets(ctx, g, samples, targets);
    bm_forget(ctx, mark);
    return found && targets->two_level;
}

bool bm_judge_new(struct bm_ctx *ctx, const struct bm_graph *original,
                  const struct bm_samples *samples, const struct bm_train_options *options,
                  struct bm_judge *judge)
{
    bool classifies = bm_classifies(original, samples, options->loss);
    struct bm_targets masks;
    if (!classifies && has_masks(ctx, original, samples, &masks))
        *judge = (struct bm_judge){BM_F_MEASURE, "F-measure", .targets = masks};
    else if (!classifies)
        *judge = (struct bm_judge){
            BM_SAME_VARIANCE, "agreement",
            .definition = "the share of the variance of the original's output that is kept"};
    else if (!samples->labels)
        *judge =
            (struct bm_judge){BM_SAME_CLASS, "agreement",
                              .definition = "the share of samples that get the original's class"};
    else
        *judge = (struct bm_judge){BM_ACCURACY, .name = "accuracy"};
    judge->samples = samples;
    const char *second = bm_second_head(original);
    if (second) {
        bm_error(ctx, BM_IN_FILE(original->file),
                 "a rewrite is tuned and judged on one output, and would spoil '%s' unseen",
                 second);
        return bm_note(ctx, "export the model without it, or as one model for each output");
    }
    if ((judge->measure == BM_ACCURACY && !bm_check_labels(ctx, original, samples)) ||
        !bm_predict(ctx, original, samples, false, &judge->original))
        return false;
    judge->before = bm_judge_predictions(judge, &judge->original);
    return true;
}

bool bm_judge_score(struct bm_ctx *ctx, const struct bm_judge *judge, const struct bm_graph *g,
                    double *percent)
{
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_predictions predictions;
    bool ok = bm_predict(scratch, g, judge->samples, false, &predictions);
    *percent = ok ? bm_judge_predictions(judge, &predictions) : 0;
    bm_ctx_close(scratch, ctx);
    return ok;
}
