/* Spending bits where they buy the most accuracy for the least hardware. */
#ifndef BM_REWRITE_QUANTISE_WIDTHS_H
#define BM_REWRITE_QUANTISE_WIDTHS_H

#include "rewrite/quantise_graph.h"

/* The roundings whose widths can be chosen, each with the error that it adds to the outputs. */
struct bm_noise;

/* Measures them for a model that bm_quantise_graph() made. NULL after an error. */
struct bm_noise *bm_measure_noise(struct bm_ctx *ctx, const struct bm_survey *survey,
                                  const struct bm_made *made);

/* Adds bits until the outputs' error should be `factor` times smaller, and keeps `noise` up to
 * date. False if there was nothing to widen. */
bool bm_widen(struct bm_noise *noise, double factor, struct bm_precision *precision);

#endif
