/* A layer's cost as the BM paper reckons it: Limonova et al., IEEE Access 2021, Tables 1, 2, 4 and
 * 5. It depends on the layer's shape alone. */
#ifndef BM_OPS_PAPER_COST_H
#define BM_OPS_PAPER_COST_H

#include "ir/graph.h"

enum bm_paper_op { BM_ACTIVATIONS, BM_EXPS, BM_LOGS, BM_ADDS, BM_MAXES, BM_MULS, BM_PAPER_OPS };

/* The ordinary layer, and one of the paper's neurons: four branches, and no weight dropped. */
struct bm_paper_cost {
    int64_t standard[BM_PAPER_OPS], bm[BM_PAPER_OPS];
};

struct bm_paper_cost bm_paper_cost(const struct bm_node *layer);

enum bm_price { BM_GATES_65NM, BM_GATES_16NM, BM_LATENCY, BM_PRICES };

/* Standard over BM, with float32 units for both. */
double bm_paper_ratio(const struct bm_paper_cost *cost, enum bm_price price);

#endif
