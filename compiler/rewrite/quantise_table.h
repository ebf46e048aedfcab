/* Fitting a qtable to a chain of elementwise nodes. Each function takes the chain's last node. */
#ifndef BM_REWRITE_QUANTISE_TABLE_H
#define BM_REWRITE_QUANTISE_TABLE_H

#include "rewrite/calibrate.h"

/* A range outside which the chain is flat, to `bits` of its result, so that its root may be clipped
 * to it. */
struct bm_real_range bm_table_domain(const struct bm_survey *survey, const struct bm_node *n,
                                     int bits);

/* The chain's values on the words x. */
struct bm_curve;
struct bm_curve *bm_sample_curve(const struct bm_survey *survey, const struct bm_node *n,
                                 struct bm_node *x, struct bm_ctx *ctx); /* NULL after an error */
struct bm_real_range bm_curve_range(const struct bm_curve *curve);

/* A qtable that is exact if x has few words. Otherwise it is right to `bits` of the chain's value
 * or magnitude; or, if that is 0, as nearly as `result` can be. NULL after an error. */
struct bm_node *bm_fit_table(struct bm_graph *g, struct bm_curve *curve, struct bm_result result,
                             int bits);

#endif
