/* Folds what follows a float layer into it, while its sums are still in registers:
 *
 *     pool_max(relu(add(fconv(x, w, b), r)))  ->  fconv_fused(...)
 *
 * Clipping commutes with a maximum, so the two fuse in either order. A pool fuses only if its
 * windows do not overlap, so no output is computed twice, and those that it drops never are.
 *
 * A layer with too few filters to fill a vector is then widened: m neighbouring pixels become one,
 * with m times the filters, each copy further along a wider window of zeros. That is exact for
 * finite inputs; an infinity or NaN also spoils the pixels that share a wider window with it. */
#include "ops/layer/conv.h"
#include "ops/layer/product.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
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

static bool fuse_either(struct bm_graph *g, struct bm_node *n)
{
    for (int side = 0; side < MIN(n->n_in, 2); side++)
        if (fuse(g, n, side))
            return true;
    return false;
}

/* How many pixels of a row to take as one. */
static int64_t best_widening(const struct bm_isa *isa, const struct bm_node *layer)
{
    const struct bm_conv *conv = layer->attrs;
    int axis = conv->window.kernel.n - 1;
    int64_t filters = layer->type.dim[axis + 2];
    if (axis < 0 || conv->groups > 1 || conv->window.dilation.v[axis] > 1 ||
        bm_type_count(&layer->type) == 0)
        return 1;
    int64_t pixels = bm_type_span(&layer->type, 1, axis + 2);
    int64_t taps = conv->window.kernel.v[axis];
    int64_t stride = conv->window.stride.v[axis];
    int64_t best = 1;
    double least = 0.9 * bm_product_cycles(isa, pixels, bm_fan_in(layer), filters);
    for (int64_t m = 2; m * filters * (int64_t)sizeof(float) <= isa->vector_bytes; m++) {
        int64_t depth = bm_fan_in(layer) / taps * (taps + (m - 1) * stride);
        double cycles = bm_product_cycles(isa, pixels / m, depth, m * filters);
        if (layer->type.dim[axis + 1] % m == 0 && cycles < least &&
            depth * m * filters <= BM_MAX_ELEMENTS && m * stride <= BM_MAX_ELEMENTS) {
            best = m;
            least = cycles;
        }
    }
    return best;
}

/* m copies of a weight side by side, each `stride` further along the window's last axis. */
static struct bm_node *staggered(struct bm_graph *g, struct bm_node *weight, int m, int64_t stride)
{
    int rank = weight->type.rank;
    struct bm_node **copies = BM_NEW(g->ctx, struct bm_node *, (size_t)m);
    for (int i = 0; i < m; i++) {
        int64_t before[BM_MAX_RANK] = {0};
        int64_t after[BM_MAX_RANK] = {0};
        before[rank - 3] = i * stride;
        after[rank - 3] = (m - 1 - i) * stride;
        copies[i] = bm_pad(g, weight, bm_scalar(g, BM_F32, 0),
                           (struct bm_pad){.before = {rank, before}, .after = {rank, after}});
    }
    return bm_concat(g, rank - 1, m, copies);
}

static bool widen(struct bm_graph *g, struct bm_node *n)
{
    int64_t m = is_layer(n) ? best_widening(g->isa, n) : 1;
    if (m == 1)
        return false;
    struct bm_fused_conv attrs = attrs_of(g, n);
    struct bm_window *window = &attrs.conv.window;
    int axis = window->kernel.n - 1;
    int64_t filters = n->type.dim[axis + 2];
    struct bm_type wide = n->type;
    wide.dim[axis + 1] /= m;
    wide.dim[axis + 2] *= m;
    struct bm_node *biases = bm_broadcast(g, n->in[2], BM_INTS(m, filters));
    struct bm_node *in[4] = {n->in[0], staggered(g, n->in[1], (int)m, window->stride.v[axis]),
                             bm_reshape(g, biases, BM_INTS(m * filters))};
    if (n->n_in > 3)
        in[3] = bm_reshape(g, n->in[3], (struct bm_ints){wide.rank, wide.dim});

    int64_t kernel[BM_MAX_SPATIAL];
    int64_t stride[BM_MAX_SPATIAL];
    for (int i = 0; i <= axis; i++) {
        kernel[i] = window->kernel.v[i] + (i == axis ? (m - 1) * window->stride.v[i] : 0);
        stride[i] = window->stride.v[i] * (i == axis ? m : 1);
    }
    window->kernel.v = kernel;
    window->stride.v = stride;
    struct bm_node *y = bm_reshape(g, bm_add(g, &bm_op_fconv_fused, &attrs, n->n_in, in), bm_shape(n));
    if (y)
        bm_replace(g, n, y);
    return y != NULL;
}

/* Widening hides a layer behind a reshape, so it waits until all has been fused. */
static bool run(struct bm_graph *g)
{
    static const struct bm_pass fusing = {.name = "fuse-endings", .visit = fuse_either};
    static const struct bm_pass widening = {.name = "widen", .visit = widen};
    return bm_run_pass(g, &fusing) && bm_run_pass(g, &widening);
}

const struct bm_pass bm_pass_fuse_float = {
    .name = "fuse-float",
    .doc = "Folds sums, clipping and max pooling into float layers, and widens narrow ones.",
    .run = run,
};
