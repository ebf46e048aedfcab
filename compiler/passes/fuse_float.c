/* Folds what follows a float layer into it, while its sums are still in registers:
 *
 *     pool_max(relu(add(fconv(x, w, b), r)))  ->  fconv_fused(...)
 *
 * Clipping commutes with a maximum, so the two fuse in either order. A pool fuses only if its
 * windows do not overlap, so no output is computed twice, and those that it drops never are.
 */
#include "ops/layer/conv.h"
#include "ops/math/math.h"
#include "passes/pass.h"

static bool is_layer(const struct bm_node *n)
{
    return n->op == &bm_op_fconv || n->op == &bm_op_fconv_fused;
}

static struct bm_fused_conv attrs_of(struct bm_graph *g, const struct bm_node *layer)
{
    if (layer->op == &bm_op_fconv_fused)
        return *(const struct bm_fused_conv *)layer->attrs;
    struct bm_ints ones = bm_ints_filled(g->ctx, layer->type.rank - 2, 1);
    return (struct bm_fused_conv){*(const struct bm_conv *)layer->attrs, -INFINITY, INFINITY, ones, ones};
}

/* Replaces n with `layer` under new attributes. The layer keeps its name. */
static bool refit(struct bm_graph *g, struct bm_node *n, struct bm_node *layer,
                  const struct bm_fused_conv *attrs, struct bm_node *residual)
{
    bm_refresh(layer);
    struct bm_node *in[] = {layer->in[0], layer->in[1], layer->in[2],
                            layer->n_in > 3 ? layer->in[3] : residual};
    struct bm_node *fused = bm_add(g, &bm_op_fconv_fused, attrs, in[3] ? 4 : 3, in);
    if (!fused)
        return false;
    fused->loc = layer->loc;
    bm_replace(g, n, fused);
    return true;
}

static bool fuse_clip(struct bm_graph *g, struct bm_node *n, struct bm_node *layer, float min, float max)
{
    struct bm_fused_conv attrs = attrs_of(g, layer);
    attrs.min = CLAMP(attrs.min, min, max);
    attrs.max = CLAMP(attrs.max, min, max);
    return refit(g, n, layer, &attrs, NULL);
}

static bool fuse_sum(struct bm_graph *g, struct bm_node *n, struct bm_node *layer,
                     struct bm_node *other)
{
    struct bm_fused_conv attrs = attrs_of(g, layer);
    return layer->op == &bm_op_fconv && bm_same_type(&other->type, &n->type) &&
           refit(g, n, layer, &attrs, other);
}

static bool fuse_pool(struct bm_graph *g, struct bm_node *n, struct bm_node *layer)
{
    const struct bm_window *pool = n->attrs;
    struct bm_fused_conv attrs = attrs_of(g, layer);
    if (layer->n_in > 3 || !bm_ints_all(attrs.shifts, 1) || !bm_ints_all(pool->pad_before, 0) ||
        !bm_ints_all(pool->pad_after, 0) || !bm_ints_all(pool->dilation, 1))
        return false;
    int64_t stride[BM_MAX_SPATIAL];
    for (int i = 0; i < pool->kernel.n; i++) {
        stride[i] = attrs.conv.window.stride.v[i] * pool->stride.v[i];
        if (pool->kernel.v[i] > pool->stride.v[i] || stride[i] > BM_MAX_ELEMENTS)
            return false;
    }
    attrs.shifts = pool->kernel;
    attrs.shift_step = attrs.conv.window.stride;
    attrs.conv.window.stride.v = stride;
    return refit(g, n, layer, &attrs, NULL);
}

/* Fuses n into its input number `side`. */
static bool fuse(struct bm_graph *g, struct bm_node *n, int side)
{
    struct bm_node *layer = n->in[side];
    if (!is_layer(layer) || layer->uses != 1)
        return false;
    if (n->op == &bm_op_pool_max)
        return fuse_pool(g, n, layer);
    if (n->op == &bm_op_relu)
        return fuse_clip(g, n, layer, 0, INFINITY);
    if (n->n_in != 2 || !bm_same_type(&layer->type, &n->type))
        return false;
    struct bm_node *other = n->in[1 - side];
    if (n->op == &bm_op_add)
        return fuse_sum(g, n, layer, other);
    if ((n->op != &bm_op_min && n->op != &bm_op_max) || !other->data || bm_type_count(&other->type) != 1)
        return false;
    float bound = *(const float *)other->data;
    return isfinite(bound) && (n->op == &bm_op_max ? fuse_clip(g, n, layer, bound, INFINITY)
                                                   : fuse_clip(g, n, layer, -INFINITY, bound));
}

static bool visit(struct bm_graph *g, struct bm_node *n)
{
    for (int side = 0; side < MIN(n->n_in, 2); side++)
        if (fuse(g, n, side))
            return true;
    return false;
}

const struct bm_pass bm_pass_fuse_float = {
    .name = "fuse-float",
    .doc = "Folds sums, clipping and max pooling into the float layer before them.",
    .visit = visit,
};
