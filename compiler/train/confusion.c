/* Tallying predictions by their samples' labels. */
#include "train/confusion.h"

bool bm_measure_confusion(struct bm_ctx *ctx, const struct bm_graph *g,
                          const struct bm_samples *samples, struct bm_confusion *confusion)
{
    struct bm_predictions predictions;
    if (!bm_check_labels(ctx, g, samples) || !bm_predict(ctx, g, samples, false, &predictions))
        return false;
    int classes = predictions.width;
    for (int i = 0; i < samples->count; i++)
        classes = MAX(classes, bm_sample_label(samples, i) + 1);
    *confusion = (struct bm_confusion){
        classes, 0, BM_NEW(ctx, struct bm_class_tally, (size_t)classes), predictions.are_logits};
    for (int i = 0; i < samples->count; i++) {
        int label = bm_sample_label(samples, i);
        int predicted = bm_predicted_class(&predictions, i);
        struct bm_class_tally *tally = &confusion->of[label];
        tally->samples++;
        tally->right += predicted == label;
        confusion->right += predicted == label;
        if (predicted >= 0 && predicted < BM_WIDEST_MATRIX)
            tally->taken_for[predicted]++;
    }
    return true;
}
