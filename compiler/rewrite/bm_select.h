/* Choosing the few weights that best stand in for all of a neuron's, by least squares. */
#ifndef BM_REWRITE_BM_SELECT_H
#define BM_REWRITE_BM_SELECT_H

#include "rewrite/bm_observe.h"

/* How one layer's inputs vary together. Each of their `parts` counts as an input of its own. */
struct bm_covariance;

/* NULL if the layer has groups, or too few patches were seen to tell. */
const struct bm_covariance *bm_covariance_of(struct bm_ctx *ctx, const struct bm_observation *seen,
                                             int parts);

/* From a layer's weight, [fan-in, filters], gives one for each part's magnitude, [parts, fan-in,
 * filters]. Of each sign and part, a filter gets about `kept`, and the rest are 0. */
float *bm_select_weights(struct bm_ctx *ctx, const struct bm_covariance *covariance,
                         const float *weight, int kept);

#endif
