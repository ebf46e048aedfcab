/* ONNX's pools. ceil_mode becomes padding at the end, and a mean that counts fewer taps than its
 * window has is rescaled by a constant. */
#include "ops/layer/onnx_window.h"
#include "ops/layer/window.h"
#include "ops/math/math.h"
#include "ops/move/move.h"

struct onnx_pool {
    struct bm_onnx_window window;
    bool ceil_mode, count_include_pad, storage_order;
    int64_t p;
};

/* Pads the end enough for one more window, unless that would start past the input. */
static void round_up(struct bm_ctx *ctx, struct bm_window *window, const int64_t *size)
{
    int64_t *after = BM_NEW(ctx, int64_t, BM_MAX_SPATIAL);
    for (int i = 0; i < window->kernel.n; i++) {
        int64_t stride = window->stride.v[i];
        int64_t end = window->pad_before.v[i] + size[i];
        int64_t span = bm_window_span(window, i);
        int64_t room = end + window->pad_after.v[i] - span;
        int64_t last = MAX(room + stride - 1, 0) / stride * stride;
        if (last >= end && last > 0)
            last -= stride;
        after[i] = room + stride > 0 ? MAX(last + span - end, 0) : window->pad_after.v[i];
    }
    window->pad_after.v = after;
}

/* `stated` gets the window as the model pads it, and `window` the one to pool with. */
static bool read_pool(struct bm_graph *g, const struct bm_use *use, struct bm_window *stated,
                      struct bm_window *window)
{
    const struct onnx_pool *onnx = use->attrs;
    if (!bm_read_onnx_window(g, &onnx->window, use->in[0], NULL, stated))
        return false;
    *window = *stated;
    /* The specification's sizes for auto_pad are the same in both modes. */
    if (onnx->ceil_mode &&
        (onnx->window.auto_pad == BM_PAD_NOTSET || onnx->window.auto_pad == BM_PAD_EMPTY))
        round_up(g->ctx, window, use->in[0]->type.dim + 2);
    return true;
}

static struct bm_node *pooled(struct bm_graph *g, const struct bm_op *op,
                              const struct bm_window *window, struct bm_node *x)
{
    return bm_channels_first(g, BM_ADD(g, op, window, bm_channels_last(g, x)));
}

/* The number of each pixel of x, with the first spatial axis fastest. */
static struct bm_node *column_major_numbers(struct bm_graph *g, const struct bm_type *x)
{
    int64_t pixels = bm_type_span(x, 2, x->rank);
    int64_t *numbers = BM_NEW(g->ctx, int64_t, (size_t)pixels);
    for (int64_t i = 0; i < pixels; i++) {
        int64_t rest = i;
        for (int axis = x->rank - 1; axis >= 2; axis--) {
            numbers[i] = numbers[i] * x->dim[axis] + rest % x->dim[axis];
            rest /= x->dim[axis];
        }
    }
    return bm_const(g, BM_TYPE(BM_I64, pixels), numbers);
}

/* Where in the whole of x each maximum is. */
static struct bm_node *max_indices(struct bm_graph *g, const struct bm_window *window,
                                   struct bm_node *x, bool column_major)
{
    struct bm_node *pixel = pooled(g, &bm_op_pool_argmax, window, bm_cast(g, x, BM_F32));
    if (!pixel)
        return NULL;
    if (column_major)
        pixel = bm_gather(g, column_major_numbers(g, &x->type), pixel, 0);
    struct bm_type planes = {.dtype = BM_I64, .rank = x->type.rank};
    for (int i = 0; i < planes.rank; i++)
        planes.dim[i] = i < 2 ? x->type.dim[i] : 1;
    int64_t *starts = BM_NEW(g->ctx, int64_t, (size_t)bm_type_count(&planes));
    for (int64_t i = 0; i < bm_type_count(&planes); i++)
        starts[i] = i * bm_type_span(&x->type, 2, planes.rank);
    return bm_binary(g, &bm_op_add, pixel, bm_const(g, planes, starts));
}

static bool expand_max(struct bm_graph *g, const struct bm_use *use)
{
    const struct onnx_pool *onnx = use->attrs;
    struct bm_window stated;
    struct bm_window window;
    if (!read_pool(g, use, &stated, &window))
        return false;
    use->out[0] = pooled(g, &bm_op_pool_max, &window, use->in[0]);
    if (use->out[0] && use->n_out > 1)
        use->out[1] = max_indices(g, &window, use->in[0], onnx->storage_order);
    return use->out[use->n_out - 1] != NULL;
}

/* How many taps of a window that starts at `start` lie before `limit`. */
static int64_t taps_before(const struct bm_window *window, int axis, int64_t start, int64_t limit)
{
    int64_t apart = window->dilation.v[axis];
    return CLAMP((limit - start + apart - 1) / apart, 0, window->kernel.v[axis]);
}

/* Turns y, a mean over all of each window's taps along one axis, into one over those that count. */
static struct bm_node *recount(struct bm_graph *g, const struct bm_use *use,
                               const struct bm_window *stated, int axis, struct bm_node *y)
{
    bool with_pads = ((const struct onnx_pool *)use->attrs)->count_include_pad;
    int64_t before = stated->pad_before.v[axis];
    int64_t low = with_pads ? 0 : before;
    int64_t high =
        before + use->in[0]->type.dim[axis + 2] + (with_pads ? stated->pad_after.v[axis] : 0);
    struct bm_type type = y->type;
    for (int i = 0; i < type.rank; i++)
        type.dim[i] = i == axis + 1 ? type.dim[i] : 1;
    float *factors = BM_NEW(g->ctx, float, (size_t)type.dim[axis + 1]);
    bool needed = false;
    for (int64_t i = 0; i < type.dim[axis + 1]; i++) {
        int64_t start = i * stated->stride.v[axis];
        int64_t count =
            taps_before(stated, axis, start, high) - taps_before(stated, axis, start, low);
        factors[i] = (float)stated->kernel.v[axis] / (float)MAX(count, 1);
        needed |= count != stated->kernel.v[axis];
    }
    return needed ? bm_binary(g, &bm_op_mul, y, bm_const(g, type, factors)) : y;
}

static bool expand_average(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_window stated;
    struct bm_window window;
    if (!read_pool(g, use, &stated, &window))
        return false;
    for (int i = 0; i < window.kernel.n; i++)
        if (((const struct onnx_pool *)use->attrs)->count_include_pad && window.dilation.v[i] > 1 &&
            window.pad_after.v[i] > stated.pad_after.v[i])
            return BM_FAIL(
                g, "a dilated window passes the padding's end, and ONNX's tests and runtimes "
                   "disagree on its mean: set 'count_include_pad' or 'ceil_mode' to 0");
    struct bm_node *y = BM_ADD(g, &bm_op_pool_mean, &window, bm_channels_last(g, use->in[0]));
    for (int axis = 0; y && axis < window.kernel.n; axis++)
        y = recount(g, use, &stated, axis, y);
    use->out[0] = bm_channels_first(g, y);
    return use->out[0] != NULL;
}

/* The p-norm of each window. */
static struct bm_node *norms(struct bm_graph *g, const struct bm_window *window, struct bm_node *x,
                             int64_t p)
{
    if (p < 1) {
        BM_FAIL(g, "'p' is %" G_GINT64_FORMAT ", but must be at least 1", p);
        return NULL;
    }
    x = bm_binary_scalar(g, &bm_op_pow, bm_unary(g, &bm_op_abs, x), (double)p);
    x = pooled(g, &bm_op_pool_mean, window, x);
    if (x)
        x = bm_binary_scalar(g, &bm_op_mul, x, (double)bm_ints_product(window->kernel));
    return bm_binary_scalar(g, &bm_op_pow, x, 1 / (double)p);
}

static bool expand_lp(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_window stated;
    struct bm_window window;
    if (!read_pool(g, use, &stated, &window))
        return false;
    use->out[0] = norms(g, &window, use->in[0], ((const struct onnx_pool *)use->attrs)->p);
    return use->out[0] != NULL;
}

/* The descriptor's detail is the primitive, or NULL for a norm. */
static bool expand_global(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *x = use->in[0];
    struct bm_type result = x->type;
    if (result.rank < 2)
        return BM_FAIL(g, "the input is %s, but needs a batch and channels",
                       bm_shape_text(g->ctx, &result));
    if (result.rank > BM_MAX_SPATIAL + 2)
        x = bm_reshape(
            g, x, BM_INTS(result.dim[0], result.dim[1], bm_type_span(&result, 2, result.rank)));
    if (!x)
        return false;
    struct bm_window window = {.kernel = {x->type.rank - 2, x->type.dim + 2}};
    x = use->op->detail ? pooled(g, use->op->detail, &window, x)
                        : norms(g, &window, x, ((const struct onnx_pool *)use->attrs)->p);
    for (int i = 2; i < result.rank; i++)
        result.dim[i] = 1;
    use->out[0] = bm_reshape(g, x, (struct bm_ints){result.rank, result.dim});
    return use->out[0] != NULL;
}

/* The indices count through the result. */
static bool expand_unpool(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *x = use->in[0];
    struct bm_window window;
    if (!bm_read_onnx_window(g, use->attrs, x, NULL, &window))
        return false;
    if (!bm_same_shape(&x->type, &use->in[1]->type))
        return BM_FAIL(g, "the indices are %s, but must be %s, like the input",
                       bm_shape_text(g->ctx, &use->in[1]->type), bm_shape_text(g->ctx, &x->type));
    struct bm_type whole = x->type;
    for (int i = 0; i < window.kernel.n; i++)
        whole.dim[i + 2] = (whole.dim[i + 2] - 1) * window.stride.v[i] + window.kernel.v[i] -
                           window.pad_before.v[i] - window.pad_after.v[i];
    struct bm_ints shape = {whole.rank, whole.dim};
    if (!bm_type_check(g->ctx, &g->loc, &whole) ||
        (use->in[2] && !bm_read_ints(g, use->in[2], "'output_shape'", &shape)) ||
        !bm_check_list(g, "output_shape", &shape, whole.rank, 0))
        return false;
    if (use->opset < 22 && memcmp(shape.v, whole.dim, (size_t)shape.n * sizeof *shape.v) != 0) {
        BM_FAIL(g,
                "'output_shape' is not %s, and before opset 22 ONNX's tests and runtimes disagree "
                "on what the indices then mean",
                bm_shape_text(g->ctx, &whole));
        return bm_note(g->ctx,
                       "convert the model to opset 22, where they count through 'output_shape'");
    }
    memmove(whole.dim, shape.v, (size_t)shape.n * sizeof *shape.v);
    if (!bm_type_check(g->ctx, &g->loc, &whole))
        return false;
    struct bm_ints flat = BM_INTS(bm_type_count(&x->type));
    struct bm_node *zero = bm_scalar(g, whole.dtype, 0);
    struct bm_node *y =
        BM_ADD(g, &bm_op_scatter, NULL, bm_broadcast(g, zero, BM_INTS(bm_type_count(&whole))),
               bm_reshape(g, use->in[1], flat), bm_reshape(g, x, flat));
    use->out[0] = bm_reshape(g, y, shape);
    return use->out[0] != NULL;
}

#define POOL_ATTRS(last)                                              \
    {                                                                 \
        BM_ONNX_WINDOW_ATTRS, {BM_ATTR(struct onnx_pool, ceil_mode)}, \
            {BM_ATTR(struct onnx_pool, last)},                        \
        {                                                             \
            0                                                         \
        }                                                             \
    }
static const struct bm_attr max_attrs[] = POOL_ATTRS(storage_order);
static const struct bm_attr average_attrs[] = POOL_ATTRS(count_include_pad);
static const struct bm_attr lp_attrs[] = POOL_ATTRS(p);
static const struct bm_attr global_lp_attrs[] = {{BM_ATTR(struct onnx_pool, p)}, {0}};
static const struct bm_attr unpool_attrs[] = {{BM_ATTR(struct bm_onnx_window, kernel_shape)},
                                              {BM_ATTR(struct bm_onnx_window, strides)},
                                              {BM_ATTR(struct bm_onnx_window, pads)},
                                              {0}};
static const struct onnx_pool lp_defaults = {.p = 2};

const struct bm_op bm_op_onnx_max_pool = {
    .onnx = "MaxPool",
    .doc = "The largest element of each window, and its index, in 1 to 3 dimensions.",
    .inputs = 1,
    .max_outputs = 2,
    BM_ATTRS(struct onnx_pool, max_attrs),
    .expand = expand_max,
};

const struct bm_op bm_op_onnx_average_pool = {
    .onnx = "AveragePool",
    .doc = "The mean of each window, in 1 to 3 dimensions. As in PyTorch and onnxruntime, what "
           "ceil_mode adds past the padding is never counted.",
    .inputs = 1,
    BM_ATTRS(struct onnx_pool, average_attrs),
    .expand = expand_average,
};

const struct bm_op bm_op_onnx_lp_pool = {
    .onnx = "LpPool",
    .doc = "The p-norm of each window, in 1 to 3 dimensions.",
    .inputs = 1,
    BM_ATTRS(struct onnx_pool, lp_attrs),
    .defaults = &lp_defaults,
    .expand = expand_lp,
};

const struct bm_op bm_op_onnx_global_max_pool = {
    .onnx = "GlobalMaxPool",
    .doc = "The largest element of each channel.",
    .inputs = 1,
    .detail = &bm_op_pool_max,
    .expand = expand_global,
};

const struct bm_op bm_op_onnx_global_average_pool = {
    .onnx = "GlobalAveragePool",
    .doc = "The mean of each channel.",
    .inputs = 1,
    .detail = &bm_op_pool_mean,
    .expand = expand_global,
};

const struct bm_op bm_op_onnx_global_lp_pool = {
    .onnx = "GlobalLpPool",
    .doc = "The p-norm of each channel.",
    .inputs = 1,
    BM_ATTRS(struct onnx_pool, global_lp_attrs),
    .defaults = &lp_defaults,
    .expand = expand_global,
};

const struct bm_op bm_op_onnx_max_unpool = {
    .onnx = "MaxUnpool",
    .doc = "Puts each element back where MaxPool found it, among zeros.",
    .inputs = 2,
    .max_inputs = 3,
    BM_ATTRS(struct bm_onnx_window, unpool_attrs),
    .expand = expand_unpool,
};
