/* How near one two-level picture comes to another. docs/pages.md defines each measure. */
#ifndef BM_TRAIN_MASKS_H
#define BM_TRAIN_MASKS_H

#include <stdint.h>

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

double bm_psnr(double peak, double squared_error);

#endif
