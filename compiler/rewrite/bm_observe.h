/* What a layer takes and gives, seen over a few hundred samples. */
#ifndef BM_REWRITE_BM_OBSERVE_H
#define BM_REWRITE_BM_OBSERVE_H

#include "rewrite/quantise.h"
#include "rewrite/quantise_layer.h"

/* A layer's windows, as positions in its padded input, counted in row-major order. */
struct bm_positions {
    int pixels, taps;
    int32_t *origin; /* of each output pixel's window */
    int32_t *tap;    /* from the origin */
};
struct bm_positions bm_positions_of(struct bm_ctx *ctx, const struct bm_node *layer);

/* Adds the layer's padding to x, whose spatial axes start at `axis`. */
struct bm_node *bm_pad_for(struct bm_graph *g, const struct bm_node *layer, struct bm_node *x,
                           int axis);

struct bm_channel {
    float min, max, mean, deviation;
};

enum { BM_PATCHES = 512 };

struct bm_observation {
    const struct bm_node *layer; /* gives the shapes */
    struct bm_node *x, *y;       /* in the graph that is run */

    struct bm_channel *in, *out;
    float *patches; /* [taps, channels, BM_PATCHES]: windows from random places */
};

/* Runs g, whose outputs it replaces, and completes the observations. The calibration has samples or
 * a range. False after an error. */
bool bm_observe(struct bm_ctx *ctx, struct bm_graph *g, const struct bm_calibration *calibration,
                int count, struct bm_observation *observations);

/* Over `count` channels. It always holds 0. */
struct bm_range bm_channels_range(const struct bm_channel *channels, int64_t count);

static inline int bm_channels_of(const struct bm_node *n)
{
    return (int)n->type.dim[n->type.rank - 1];
}

#endif
