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
#include "passes/fuse_float.h"

#include "ops/layer/product.h"
#include "ops/math/math.h"
#include "ops/move/move.h"

struct bm_fused_conv bm_fused_attrs(struct bm_graph *g, const struct bm_node *layer)
{
    if (layer->op == &bm_op_fconv_fused)
        return *(const struct bm_fused_conv *)layer->attrs;
    struct bm_ints ones = bm_ints_filled(g->ctx, layer->type.rank - 2, 1);
    return (struct bm_fused_conv){*(const struct bm_conv *)layer->attrs, -INFINITY, INFINITY,
                                  .shifts = ones, .shift_step = ones};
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

static bool fuse_clip(struct bm_graph *g, struct bm_node *n, struct bm_node *layer, float min,
                      float max)
{
    struct bm_fused_conv attrs = bm_fused_attrs(g, layer);
    attrs.min = CLAMP(attrs.min, min, max);
    attrs.max = CLAMP(attrs.max, min, max);
    return refit(g, n, layer, &attrs, NULL);
}

static bool fuse_sum(struct bm_graph *g, struct bm_node *n, struct bm_node *layer,
                     struct bm_node *other)
{
    struct bm_fused_conv attrs = bm_fused_attrs(g, layer);
    return layer->op == &bm_op_fconv && bm_same_type(&other->type, &n->type) &&
           refit(g, n, layer, &attrs, other);
}

static bool fuse_pool(struct bm_graph *g, struct bm_node *n, struct bm_node *layer)
{
    const struct bm_window *pool = n->attrs;
    struct bm_fused_conv attrs = bm_fused_attrs(g, layer);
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
    if (!bm_is_float_layer(layer) || layer->uses != 1)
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
    if ((n->op != &bm_op_min && n->op != &bm_op_max) || !other->data ||
        bm_type_count(&other->type) != 1)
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

/* How many pixels of a row of y to take as one, in a layer or its weight's gradient. */
static int64_t best_widening(const struct bm_isa *isa, const struct bm_node *n,
                             const struct bm_type *y)
{
    const struct bm_conv *conv = n->attrs;
    int axis = conv->window.kernel.n - 1;
    int64_t filters = y->dim[axis + 2];
    if (axis < 0 || conv->groups > 1 || conv->window.dilation.v[axis] > 1 || bm_type_count(y) == 0)
        return 1;
    int64_t taps = conv->window.kernel.v[axis];
    int64_t stride = conv->window.stride.v[axis];
    int64_t best = 1;
    double least = INFINITY;
    for (int64_t m = 1; m * filters * (int64_t)sizeof(float) <= isa->vector_bytes; m++) {
        int64_t pixels = bm_type_span(y, 1, axis + 2) / m;
        int64_t inputs = bm_fan_in(n) / taps * (taps + (m - 1) * stride);
        if (y->dim[axis + 1] % m || MAX(inputs * filters, stride) * m > BM_MAX_ELEMENTS)
            continue;
        double cycles = bm_is_float_layer(n) ? bm_product_cycles(isa, pixels, inputs, m * filters)
                                             : bm_product_cycles(isa, inputs, pixels, m * filters);
        if (cycles < 0.9 * least) {
            best = m;
            least = cycles;
        }
    }
    return best;
}

static void widen_window(struct bm_ctx *ctx, struct bm_window *window, int64_t m)
{
    int axis = window->kernel.n - 1;
    int64_t *kernel = bm_copy(ctx, window->kernel.v, (size_t)(axis + 1) * sizeof *kernel);
    int64_t *stride = bm_copy(ctx, window->stride.v, (size_t)(axis + 1) * sizeof *stride);
    kernel[axis] += (m - 1) * stride[axis];
    stride[axis] *= m;
    window->kernel.v = kernel;
    window->stride.v = stride;
}

static struct bm_node *widen_pixels(struct bm_graph *g, struct bm_node *y, int64_t m)
{
    struct bm_type wide = y->type;
    wide.dim[wide.rank - 2] /= m;
    wide.dim[wide.rank - 1] *= m;
    return bm_reshape(g, y, (struct bm_ints){wide.rank, wide.dim});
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

static struct bm_node *wide_layer(struct bm_graph *g, const struct bm_node *n, int64_t m)
{
    struct bm_fused_conv attrs = bm_fused_attrs(g, n);
    struct bm_window *window = &attrs.conv.window;
    int64_t filters = n->in[2]->type.dim[0];
    struct bm_node *in[4] = {n->in[0]};
    in[1] = staggered(g, n->in[1], (int)m, window->stride.v[window->stride.n - 1]);
    in[2] = bm_reshape(g, bm_broadcast(g, n->in[2], BM_INTS(m, filters)), BM_INTS(m * filters));
    in[3] = n->n_in > 3 ? widen_pixels(g, n->in[3], m) : NULL;
    widen_window(g->ctx, window, m);
    return bm_reshape(g, bm_add(g, &bm_op_fconv_fused, &attrs, n->n_in, in), bm_shape(n));
}

/* The sum of the gradients at the staggered copies. */
static struct bm_node *wide_gradient(struct bm_graph *g, const struct bm_node *n, int64_t m)
{
    struct bm_conv conv = *(const struct bm_conv *)n->attrs;
    int axis = conv.window.kernel.n - 1;
    int64_t stride = conv.window.stride.v[axis];
    int64_t filters = n->type.dim[axis + 2];
    widen_window(g->ctx, &conv.window, m);
    struct bm_node *wide = BM_ADD(g, n->op, &conv, n->in[0], widen_pixels(g, n->in[1], m));
    struct bm_node *sum = NULL;
    for (int64_t i = 0; i < m; i++) {
        struct bm_node *copy = bm_slice_axis(g, wide, axis + 2, i * filters, filters);
        copy = bm_slice_axis(g, copy, axis, i * stride, n->type.dim[axis]);
        sum = i ? bm_binary(g, &bm_op_add, sum, copy) : copy;
    }
    return sum;
}

static bool widen(struct bm_graph *g, struct bm_node *n)
{
    if (bm_is_float_layer(n) ? bm_fused_attrs(g, n).planar_result
                             : n->op != &bm_op_fconv_weight_grad)
        return false;
    int64_t m = best_widening(g->isa, n, bm_is_float_layer(n) ? &n->type : &n->in[1]->type);
    struct bm_node *y = m == 1                 ? NULL
                        : bm_is_float_layer(n) ? wide_layer(g, n, m)
                                               : wide_gradient(g, n, m);
    if (y)
        bm_replace(g, n, y);
    return y != NULL;
}

/* Widening hides a layer behind a reshape, so it waits until all has been fused. */
static bool run(struct bm_graph *g)
{
    static const struct bm_pass steps[] = {
        {.name = "fuse-endings", .visit = fuse_either},
        {.name = "constant-channels", .visit = bm_drop_constant_channels, .once = true},
        {.name = "stay-planar", .visit = bm_stay_planar, .once = true},
        {.name = "read-planes", .visit = bm_read_planes, .once = true},
        {.name = "write-planes", .visit = bm_write_planes, .once = true},
        {.name = "widen", .visit = widen},
        {.name = "lengthen-rows", .visit = bm_lengthen_rows, .once = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        if (!bm_run_pass(g, &steps[i]))
            return false;
    return true;
}

const struct bm_pass bm_pass_fuse_float = {
    .name = "fuse_float",
    .doc = "Folds sums, clipping and max pooling into float layers, and shapes them for vectors.",
    .run = run,
};
