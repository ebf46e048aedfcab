/* Integer nodes that compute what float arithmetic on dequantized words does. Each builder returns
 * NULL, with no error and no new node, where there is no faithful integer form. */
#ifndef BM_PASSES_INTEGER_FORM_H
#define BM_PASSES_INTEGER_FORM_H

#include "ops/integer/integer.h"

/* quantize(n), where n is a layer or a mean: a qconv. */
struct bm_node *bm_layer_in_words(struct bm_graph *g, const struct bm_node *n,
                                  const struct bm_result *result);

/* n itself, a layer: a qconv whose exact sums are scaled in float. */
struct bm_node *bm_layer_through_words(struct bm_graph *g, const struct bm_node *n);

/* quantize(n), where n is a dequantize, or the sum or difference of two or of one and a constant: a
 * rescale. */
struct bm_node *bm_sum_in_words(struct bm_graph *g, struct bm_node *n,
                                const struct bm_result *result);

#endif
