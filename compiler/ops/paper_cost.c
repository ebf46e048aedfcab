/* The paper's tables. An fc layer is a conv with one position, so Table 2 is a case of Table 1. */
#include "ops/paper_cost.h"

#include "ops/cost.h"

/* Table 4. It gives no price for an activation, which both forms have. */
static const double prices[BM_PAPER_OPS][BM_PRICES] = {
    [BM_ADDS] = {16048, 2659, 3},    [BM_MAXES] = {1464, 563, 2},     [BM_MULS] = {35345, 3247, 4},
    [BM_LOGS] = {154179, 32189, 35}, [BM_EXPS] = {256965, 17718, 21},
};

/* Table 5 computes the four branches side by side, and charges BM form for one of them. */
static const double bm_share[BM_PAPER_OPS] = {
    [BM_EXPS] = 0.25, [BM_LOGS] = 1, [BM_ADDS] = 0.5, [BM_MAXES] = 0.5};

struct bm_paper_cost bm_paper_cost(const struct bm_node *layer)
{
    int64_t results = bm_type_count(&layer->type);
    int64_t products = bm_ordinary_cost(layer).products;
    return (struct bm_paper_cost){
        .standard = {[BM_ACTIVATIONS] = results, [BM_ADDS] = products, [BM_MULS] = products},
        .bm = {[BM_ACTIVATIONS] = results,
               [BM_EXPS] = 4 * results,
               [BM_LOGS] = bm_type_count(&layer->in[0]->type),
               [BM_ADDS] = 2 * (products + 2 * results),
               [BM_MAXES] = 2 * MAX(products - results, 0)},
    };
}

double bm_paper_ratio(const struct bm_paper_cost *cost, enum bm_price price)
{
    double standard = 0, bm = 0;
    for (int op = 0; op < BM_PAPER_OPS; op++) {
        standard += (double)cost->standard[op] * prices[op][price];
        bm += (double)cost->bm[op] * bm_share[op] * prices[op][price];
    }
    return bm > 0 ? standard / bm : 0;
}
