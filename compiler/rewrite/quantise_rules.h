/* The integer form of each float operator. A builder takes a node of the prepared graph whose
 * operands have their words, and returns its own, or NULL after an error. */
#ifndef BM_REWRITE_QUANTISE_RULES_H
#define BM_REWRITE_QUANTISE_RULES_H

#include "rewrite/quantise_format.h"

typedef struct bm_node *bm_builder(struct quantiser *q, const struct bm_node *n);

/* quantise_move.c */
bm_builder bm_build_input, bm_build_quantize, bm_build_dequantize, bm_build_cast, bm_build_copy,
    bm_build_move;

/* quantise_window.c */
bm_builder bm_build_layer, bm_build_pool_mean, bm_build_reduce, bm_build_softmax, bm_build_connect;

/* quantise_arithmetic.c */
bm_builder bm_build_sum, bm_build_product, bm_build_clip, bm_build_table;

/* The bits that n's result may have beyond its due: a few, if all that reads it is an adder. */
int bm_addend_bits(const struct quantiser *q, const struct bm_node *n);

/* x in the format of `result`, by a rescale unless it is there already. */
struct bm_node *bm_rescaled(struct bm_graph *g, struct bm_node *x, struct bm_result result);

/* x without its lowest bits, if `bits` is positive. */
struct bm_node *bm_coarser(struct bm_graph *g, struct bm_node *x, int64_t bits);

#endif
