/* Operations are counted from the arithmetic that ops/integer/integer.h defines. */
#include "ops/cost.h"

#include "ops/integer/binary.h"

struct bm_cost bm_layer_cost(const struct bm_node *layer)
{
    int64_t filters = layer->type.dim[layer->type.rank - 1];
    int64_t positions = bm_type_span(&layer->type, 0, layer->type.rank - 1);
    int64_t weights = filters * bm_fan_in(layer);
    int64_t products = positions * weights;
    if (bm_is_binary(layer))
        return (struct bm_cost){products, weights, .additions = products};
    if (layer->op != &bm_op_bmconv)
        return (struct bm_cost){products, weights, .multiplies = products, .additions = products};
    struct bm_branch_counts live = bm_count_branches(layer);
    return (struct bm_cost){
        products,
        live.weights,
        .additions = positions * (live.weights + live.branches),
        .maxima = positions * (live.weights - live.branches),
        .branches = positions * live.branches,
    };
}
