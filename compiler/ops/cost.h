/* What a conv or fc layer does in one run of the model. Taps that fall on padding count too. */
#ifndef BM_OPS_COST_H
#define BM_OPS_COST_H

#include "ir/graph.h"

struct bm_cost {
    int64_t products; /* the multiplications of the ordinary layer of this shape */
    int64_t weights;  /* that are kept */
    int64_t multiplies, additions, maxima;
    int64_t branches; /* each is one exp */
};

struct bm_cost bm_layer_cost(const struct bm_node *layer);

#endif
