/* batch_norm(x, scale, bias, mean, variance) -> x * a + b,
 * where a = scale / sqrt(variance + epsilon) and b = bias - mean * a.
 *
 * Equal but for rounding, outside training. The coefficients fold to constants, which fold_affine
 * can then move into a layer. */
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "passes/passes.h"

static bool expand_batch_norm(struct bm_graph *g, struct bm_node *n)
{
    if (n->op != &bm_op_batch_norm)
        return false;
    const struct bm_batch_norm *attrs = n->attrs;
    struct bm_node *scale = n->in[1], *bias = n->in[2], *mean = n->in[3], *variance = n->in[4];
    struct bm_node *deviation =
        bm_unary(g, &bm_op_sqrt, bm_binary_scalar(g, &bm_op_add, variance, attrs->epsilon));
    struct bm_node *a = bm_binary(g, &bm_op_div, scale, deviation);
    struct bm_node *b = bm_binary(g, &bm_op_sub, bias, bm_binary(g, &bm_op_mul, mean, a));

    int64_t dim[BM_MAX_RANK];
    for (int i = 0; i < n->type.rank; i++)
        dim[i] = i == attrs->axis ? n->type.dim[i] : 1;
    struct bm_ints per_channel = {n->type.rank, dim};
    struct bm_node *scaled = bm_binary(g, &bm_op_mul, n->in[0], bm_reshape(g, a, per_channel));
    return bm_rewrite(g, n, bm_binary(g, &bm_op_add, scaled, bm_reshape(g, b, per_channel)));
}

const struct bm_pass bm_pass_expand_batch_norm = {
    .name = "expand_batch_norm",
    .doc = "Turns batch norm into a multiplication and an addition.",
    .visit = expand_batch_norm,
    .once = true,
};
