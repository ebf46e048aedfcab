/* How near a model's outputs come to their targets. docs/training.md defines each measure. */
#ifndef BM_TRAIN_MEASURES_H
#define BM_TRAIN_MEASURES_H

#include "train/loss.h"
#include "train/predict.h"

/* Counts over two-level pictures. */
struct bm_mask_tally {
    int64_t pixels[2][2]; /* by the target's level, then the output's; 1 is the foreground */
    int64_t skeleton[2];  /* the pixels of the target's skeleton, by the output's level */
    int64_t mixed_blocks; /* 8x8 blocks of the target that hold both levels */
    double distortion;
};

/* Adds one picture and its target, which hold 1 for the foreground and 0 elsewhere. */
void bm_tally_masks(struct bm_mask_tally *tally, const uint8_t *output, const uint8_t *target,
                    int height, int width);

struct bm_mask_scores {
    double f_measure, pseudo_f_measure, mean_iou; /* in percent */
    double psnr, drd;
};
struct bm_mask_scores bm_score_masks(const struct bm_mask_tally *tally);

struct bm_nearness {
    double squared_error, psnr;
    bool two_level; /* the targets are grey pictures that hold only 0 and 1; and if so: */
    int foreground; /* the rarer of those */
    struct bm_mask_tally tally;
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
