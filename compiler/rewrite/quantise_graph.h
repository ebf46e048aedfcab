/* Rebuilding a prepared float graph in words, at one precision. */
#ifndef BM_REWRITE_QUANTISE_GRAPH_H
#define BM_REWRITE_QUANTISE_GRAPH_H

#include "rewrite/calibrate.h"

/* The two roundings of a node whose widths can be chosen. */
enum bm_rounding { BM_OF_WORDS, BM_OF_WEIGHTS, BM_ROUNDINGS };

struct bm_precision {
    int bits;        /* that resolve each tensor's magnitude, and each filter's largest weight */
    double headroom; /* words hold this many times the range that was seen */
    /* Whether words have just `bits`. If not, they get more for headroom and for families of inputs
     * that differ in size, and then what `extra` adds, by node id. */
    bool is_fixed;
    int (*extra)[BM_ROUNDINGS];
};

/* What a node of the float graph became. */
struct bm_made {
    struct bm_result chosen;     /* if its format was ours to choose; otherwise of 0 bits */
    bool is_exact;               /* that format holds all that its operands give */
    const struct bm_node *layer; /* the qconv, if it is a layer */
};

/* False after an error for every node that has no integer form. */
bool bm_check_quantisable(const struct bm_graph *g);

/* The integer model of the surveyed graph, in `ctx`, with these of its tensors as outputs. It fills
 * `made`, by node id. NULL after an error. */
struct bm_graph *bm_quantise_graph(struct bm_ctx *ctx, const struct bm_survey *survey,
                                   const struct bm_precision *precision,
                                   const struct bm_output *outputs, struct bm_made *made);

#endif
