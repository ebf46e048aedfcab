/* bmcc eval: a classifier's confusion matrix, and its accuracy by class and in all; or how near any
 * other model comes to its targets. */
#include <stdio.h>

#include "base/text.h"
#include "driver/commands.h"
#include "driver/model.h"
#include "train/confusion.h"
#include "train/measures.h"
#include "train/validation.h"

static void print_classes(const struct bm_class_tally *tallies, int classes)
{
    int columns = classes <= BM_WIDEST_MATRIX ? classes : 0;
    int most = classes;
    for (int c = 0; c < classes; c++)
        most = MAX(most, tallies[c].samples);
    int width = snprintf(NULL, 0, " %d", most);
    printf("class  samples  accuracy%s", columns ? "  taken for:" : "");
    for (int k = 0; k < columns; k++)
        printf("%*d", width, k);
    putchar('\n');
    for (int c = 0; c < classes; c++) {
        const struct bm_class_tally *t = &tallies[c];
        if (!t->samples)
            continue;
        printf("%5d %8d %8.2f%%%*s", c, t->samples, 100.0 * t->right / t->samples, columns ? 12 : 0,
               "");
        for (int k = 0; k < columns; k++)
            printf("%*d", width, t->taken_for[k]);
        putchar('\n');
    }
}

static bool print_accuracy(const struct bm_options *o, const struct bm_graph *g,
                           const struct bm_samples *samples)
{
    struct bm_confusion confusion;
    if (!bm_measure_confusion(o->ctx, g, samples, &confusion))
        return false;
    if (confusion.reads_logit)
        bm_say("note: taking the output as a logit, so class 1 is above 0");
    print_classes(confusion.of, confusion.classes);
    printf("samples: %s\naccuracy: %.2f%%\n", bm_thousands(o->ctx, samples->count),
           100.0 * confusion.right / samples->count);
    return true;
}

static bool print_nearness(struct bm_ctx *ctx, const struct bm_graph *g,
                           const struct bm_samples *samples)
{
    struct bm_nearness near;
    if (!bm_measure_nearness(ctx, g, samples, &near))
        return false;
    if (near.reads_logits)
        bm_say("note: taking the output as logits, and scoring their sigmoid");
    printf("%s: %s\nmean squared error: %.6g\nPSNR: %.2f dB\n",
           samples->pages ? "pages" : "samples", bm_thousands(ctx, near.pictures),
           near.squared_error, near.psnr);
    if (!near.targets.two_level)
        return true;
    struct bm_mask_scores s = near.masks;
    printf("rounded to two levels, with %d as the foreground%s:\n", near.targets.foreground,
           samples->pages ? "; the mean over pages" : "");
    printf("binary PSNR: %.2f dB\nDRD: %.2f\nmIoU: %.2f%%\npseudo F-measure: %.2f%%\nF-measure: "
           "%.2f%%\n",
           s.psnr, s.drd, s.mean_iou, s.pseudo_f_measure, s.f_measure);
    return true;
}

static bool note_choices(const struct bm_options *o, const struct bm_graph *g,
                         const struct bm_samples *samples)
{
    struct bm_samples others;
    if (!bm_unchosen_samples(g, samples, &others))
        return true;
    const char *score = bm_score_text(o->ctx, g, &others, o->train.loss);
    if (score)
        bm_say("note: %s of these samples validated this model as it was made; on the other %s, %s",
               bm_thousands(o->ctx, samples->count - others.count),
               bm_thousands(o->ctx, others.count), score);
    return score != NULL;
}

bool bm_command_eval(const struct bm_options *o)
{
    struct bm_model model;
    if (!bm_load_model(o, &model))
        return false;
    const struct bm_samples *samples = &model.scored;
    if (!note_choices(o, model.graph, samples))
        return false;
    return bm_scores_by_label(model.graph, samples, o->train.loss)
               ? print_accuracy(o, model.graph, samples)
               : print_nearness(o->ctx, model.graph, samples);
}
