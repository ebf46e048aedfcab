/* Rebuilding a float graph in words, at one precision. */
#ifndef BM_REWRITE_QUANTISE_GRAPH_H
#define BM_REWRITE_QUANTISE_GRAPH_H

#include "rewrite/calibrate.h"

struct bm_precision {
    int word_bits, weight_bits;
    double headroom; /* words hold this many times the range that was seen */
};

/* False after an error for every node that has no integer form. */
bool bm_check_quantisable(const struct bm_graph *g);

/* The integer model of the surveyed graph, in `ctx`, with these of its tensors as outputs. NULL
 * after an error. */
struct bm_graph *bm_quantise_graph(struct bm_ctx *ctx, const struct bm_survey *survey,
                                   const struct bm_precision *precision,
                                   const struct bm_output *outputs);

#endif
