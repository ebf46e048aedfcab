/* What a conv or fc layer does in one run of the model. Taps that fall on padding count too. */
#ifndef BM_OPS_COST_H
#define BM_OPS_COST_H

#include "ir/graph.h"

struct bm_cost {
    int64_t products; /* the multiplications of the ordinary layer of this shape */
    int64_t weights;  /* that are kept */
    int64_t multiplies, additions, maxima;
    int64_t branches; /* each is one exp */
    int64_t logarithms;
};

struct bm_cost bm_layer_cost(const struct bm_node *layer);

/* That of the ordinary layer of its shape. */
struct bm_cost bm_ordinary_cost(const struct bm_node *layer);

/* "conv", "fc" or "mean"; and "float", "int8" or the like, "BM" or "XNOR". */
const char *bm_layer_kind(const struct bm_node *layer);
const char *bm_layer_arithmetic(struct bm_ctx *ctx, const struct bm_node *layer);

/* Mean pooling, once quantised, is a qconv with a filter for each channel, no bias, and one weight
 * throughout. This is that weight, or 0 for any other node. */
int64_t bm_mean_weight(const struct bm_node *layer);

/* Whether it is such a mean, and a shift is all that scales its sums. */
bool bm_only_adds(const struct bm_node *layer);

#endif
