/* How near a model's outputs come to their targets. docs/pages.md defines each measure. */
#ifndef BM_TRAIN_MEASURES_H
#define BM_TRAIN_MEASURES_H

#include "train/loss.h"
#include "train/masks.h"
#include "train/predict.h"

/* Samples' targets, as values of a model's first output. */
struct bm_targets {
    struct bm_samples samples;
    int width;      /* values in one */
    double peak;    /* for PSNR */
    bool two_level; /* they are grey pictures that hold only 0 and 1; and if so: */
    int foreground; /* the rarer of those */
};

/* False, after an error, if there are none that fit. */
bool bm_find_targets(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples,
                     struct bm_targets *targets);

/* The F-measure alone, from an output for each of the two-level targets. */
double bm_f_measure(const struct bm_targets *targets, const float *outputs);

struct bm_nearness {
    struct bm_targets targets;
    int pictures;      /* pages, or else samples */
    bool reads_logits; /* and so scores their sigmoid */
    double squared_error, psnr;
    struct bm_mask_scores masks; /* the mean over pages, or else of all samples as one */
};

/* Scores a simplified model's first output against the samples' targets. False after an error. */
bool bm_measure_nearness(struct bm_ctx *ctx, const struct bm_graph *g,
                         const struct bm_samples *samples, struct bm_nearness *nearness);

/* Whether accuracy is the measure for g on these samples, and not nearness. */
bool bm_scores_by_label(const struct bm_graph *g, const struct bm_samples *samples,
                        enum bm_loss_id loss);

/* The main figure. */
struct bm_score {
    bool is_accuracy;
    double value;
    const char *text; /* "accuracy: 98.91%" or "mean squared error: 0.0125" */
};

/* False after an error. */
bool bm_score(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples,
              enum bm_loss_id loss, struct bm_score *score);

/* Its text alone. NULL after an error. */
const char *bm_score_text(struct bm_ctx *ctx, const struct bm_graph *g,
                          const struct bm_samples *samples, enum bm_loss_id loss);

#endif
