/* Number formats, and the integer form of one layer at a time. Builders return NULL after an error,
 * and pass a NULL node through. */
#ifndef BM_REWRITE_QUANTISE_LAYER_H
#define BM_REWRITE_QUANTISE_LAYER_H

#include <math.h>

#include "data/preprocess.h"
#include "ops/integer/integer.h"

/* Real values. Either end of a clip may be infinite. */
struct bm_real_range {
    double min, max;
};
#define BM_NO_CLIP ((struct bm_real_range){-INFINITY, INFINITY})

/* What `range` becomes through a clip. */
static inline struct bm_real_range bm_clipped(struct bm_real_range range, struct bm_real_range clip)
{
    return (struct bm_real_range){CLAMP(range.min, clip.min, clip.max),
                                  CLAMP(range.max, clip.min, clip.max)};
}

static inline struct bm_real_range bm_hull(struct bm_real_range a, struct bm_real_range b)
{
    return (struct bm_real_range){fmin(a.min, b.min), fmax(a.max, b.max)};
}

/* What a format can stand for. */
struct bm_real_range bm_word_range(const struct bm_word *word);

/* What a node of words can stand for, or what a constant that is not words holds. */
struct bm_real_range bm_range_of(const struct bm_node *n);

/* The finest word of `bits` with zero point 0 that holds `range`: unsigned unless that goes below
 * 0. If `unit` is not 0, the scale is `unit` times a power of two. */
struct bm_word bm_word_for_range(struct bm_real_range range, int bits, double unit);

/* The word in which an image's bytes are themselves. False if the preprocessing allows none. */
bool bm_word_for_bytes(const struct bm_preprocess *preprocess, struct bm_word *word);

/* A result in `word` that clips as the model does: {0, INFINITY} for a ReLU. */
struct bm_result bm_result_for(struct bm_word word, struct bm_real_range clip);

/* One that clips at the word's ends, and so never overflows. */
struct bm_result bm_saturating(struct bm_word word);

/* An ordinary layer in floats, laid out as fconv's operands. */
struct bm_float_layer {
    struct bm_conv conv;
    struct bm_type weight_type;
    const float *weight, *bias;
    const double *input_means; /* of each channel, or NULL: the bias makes up for their rounding */
};
struct bm_float_layer bm_float_layer_of(const struct bm_node *fconv); /* of constant operands */

/* The finest result scale at which the layer's weights still fit `weight_bits`. */
double bm_finest_scale(const struct bm_float_layer *layer, const struct bm_word *x,
                       int weight_bits);

/* A qconv on the words x, whose multipliers are all 1. Weights take `weight_bits`, or more if the
 * result is finer than bm_finest_scale(). */
struct bm_node *bm_quantise_layer(struct bm_graph *g, struct bm_node *x,
                                  const struct bm_float_layer *layer,
                                  const struct bm_result *result, int weight_bits);

/* A rescale that computes SUM gain[i] * x[i], for at most two operands. */
struct bm_node *bm_quantise_sum(struct bm_graph *g, int count, struct bm_node *const *x,
                                const double *gain, const struct bm_result *result);

/* A qsoftmax or qlogsoftmax along the last axis, whose table takes steps of at most `step` in the
 * logits. */
struct bm_node *bm_quantise_softmax(struct bm_graph *g, struct bm_node *x, bool is_log,
                                    double step);

#endif
