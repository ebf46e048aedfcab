/* What a layer takes and gives, seen over a few hundred samples. */
#ifndef BM_REWRITE_BM_OBSERVE_H
#define BM_REWRITE_BM_OBSERVE_H

#include "base/random.h"
#include "rewrite/quantise.h"
#include "rewrite/quantise_layer.h"

/* A layer's windows, as positions in its padded input, counted in row-major order. */
struct bm_positions {
    int pixels, taps, inputs, padded; /* the last two count the input's pixels */
    int32_t *origin;                  /* of each output pixel's window */
    int32_t *tap;                     /* from the origin */
    int32_t *input;                   /* of each input pixel */
};
struct bm_positions bm_positions_of(struct bm_ctx *ctx, const struct bm_node *layer);

struct bm_channel_seen {
    float min, max, mean, deviation;
};

static inline float bm_part_of(float x, int part)
{
    return MAX(part ? -x : x, 0);
}

enum { BM_PATCH_BLOCK = 512 };

struct bm_observation {
    const struct bm_node *layer; /* gives the shapes */
    struct bm_node *x, *y;       /* in the graph that is run; without x, only `out` is found */

    struct bm_channel_seen *in, *out;
    int n_patches;  /* set it to a multiple of BM_PATCH_BLOCK, or leave it 0 */
    float *patches; /* [taps, channels, n_patches]: windows from random places */
};

/* Fills an input, whose first axis counts samples, by lot from the calibration's samples or range.
 */
void bm_draw_input(const struct bm_calibration *c, const struct bm_type *type, void *input,
                   struct bm_random *random);

/* As many patches as are worth taking of a layer. */
int bm_patches_for(const struct bm_node *layer);

/* Runs g, whose outputs it replaces, and completes the observations. The calibration has samples or
 * a range. False after an error. */
bool bm_observe(struct bm_ctx *ctx, struct bm_graph *g, const struct bm_calibration *calibration,
                int count, struct bm_observation *observations);

/* Over `count` channels. It always holds 0. */
struct bm_real_range bm_channels_range(const struct bm_channel_seen *channels, int64_t count);

static inline int bm_channels_of(const struct bm_node *n)
{
    return (int)bm_last_dim(n);
}

#endif
