/* Operations are counted from the arithmetic that ops/integer/integer.h defines. */
#include "ops/cost.h"

#include "ops/integer/binary.h"
#include "ops/integer/result.h"

static bool holds_only(const struct bm_node *constant, int64_t value)
{
    for (int64_t i = 0, count = bm_type_count(&constant->type); i < count; i++)
        if (bm_load_int(constant->data, constant->type.dtype, i) != value)
            return false;
    return true;
}

int64_t bm_mean_weight(const struct bm_node *layer)
{
    if (layer->op != &bm_op_qconv)
        return 0;
    const struct bm_node *weight = layer->in[BM_QCONV_WEIGHT];
    int64_t groups = ((const struct bm_conv *)layer->attrs)->groups;
    if (groups != bm_last_dim(layer) || groups != bm_last_dim(layer->in[0]) ||
        bm_type_count(&weight->type) == 0 || !holds_only(layer->in[BM_QCONV_BIAS], 0))
        return 0;
    int64_t first = bm_load_int(weight->data, weight->type.dtype, 0);
    return first > 0 && holds_only(weight, first) ? first : 0;
}

bool bm_only_adds(const struct bm_node *layer)
{
    int64_t weight = bm_mean_weight(layer);
    return weight && !(weight & (weight - 1)) && holds_only(layer->in[BM_QCONV_MULTIPLIER], 1);
}

const char *bm_layer_kind(const struct bm_node *layer)
{
    return bm_mean_weight(layer) ? "mean" : layer->type.rank > 2 ? "conv" : "fc";
}

const char *bm_layer_arithmetic(struct bm_ctx *ctx, const struct bm_node *layer)
{
    if (layer->op == &bm_op_bmconv)
        return "BM";
    if (bm_is_binary(layer))
        return "XNOR";
    int bits = (int)layer->in[0]->type.word.bits;
    return bits ? bm_format(ctx, "int%d", bits) : "float";
}

struct bm_cost bm_ordinary_cost(const struct bm_node *layer)
{
    int64_t products = bm_type_count(&layer->type) * bm_fan_in(layer);
    return (struct bm_cost){products, bm_last_dim(layer) * bm_fan_in(layer), .multiplies = products,
                            .additions = products};
}

struct bm_cost bm_layer_cost(const struct bm_node *layer)
{
    struct bm_cost cost = bm_ordinary_cost(layer);
    if (bm_mean_weight(layer))
        return (struct bm_cost){.multiplies = bm_only_adds(layer) ? 0 : bm_type_count(&layer->type),
                                .additions = cost.products};
    if (bm_is_binary(layer))
        cost.multiplies = 0;
    if (layer->op != &bm_op_bmconv)
        return cost;
    int64_t positions = bm_type_span(&layer->type, 0, layer->type.rank - 1);
    struct bm_branch_counts live = bm_count_branches(layer);
    return (struct bm_cost){
        cost.products,
        live.weights,
        .additions = positions * (live.weights + live.branches),
        .maxima = positions * (live.weights - live.branches),
        .branches = positions * live.branches,
        .logarithms = bm_type_count(&layer->in[0]->type),
    };
}
