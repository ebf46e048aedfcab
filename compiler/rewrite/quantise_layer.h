/* Number formats, and the integer form of one layer at a time. Builders return NULL after an error,
 * and pass a NULL node through. */
#ifndef BM_REWRITE_QUANTISE_LAYER_H
#define BM_REWRITE_QUANTISE_LAYER_H

#include <math.h>

#include "data/preprocess.h"
#include "ops/integer/integer.h"

/* Real values. Either end of a clip may be infinite. */
struct bm_range {
    double min, max;
};
#define BM_NO_CLIP ((struct bm_range){-INFINITY, INFINITY})

/* The finest word of `bits` with zero point 0 that holds `range`: unsigned unless that goes below
 * 0. If `unit` is not 0, the scale is `unit` times a power of two. */
struct bm_word bm_word_for_range(struct bm_range range, int bits, double unit);

/* The word in which an image's bytes are themselves. False if the preprocessing allows none. */
bool bm_word_for_bytes(const struct bm_preprocess *preprocess, struct bm_word *word);

/* A result in `word` that clips as the model does: {0, INFINITY} for a ReLU. */
struct bm_result bm_result_for(struct bm_word word, struct bm_range clip);

/* An ordinary layer in floats, laid out as fconv's operands. */
struct bm_float_layer {
    struct bm_conv conv;
    struct bm_type weight_type;
    const float *weight, *bias;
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
