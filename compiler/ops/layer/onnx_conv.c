/* ONNX's windows, Conv and ConvTranspose, as primitives between transposes. */
#include <inttypes.h>

#include "ops/layer/conv.h"
#include "ops/layer/onnx_window.h"
#include "ops/math/math.h"
#include "ops/move/move.h"

/* Some exporters write an empty string for NOTSET. */
const char *const bm_auto_pad_names[] = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", "", NULL};

static bool pads_to_same(const struct bm_onnx_window *onnx)
{
    return onnx->auto_pad == BM_PAD_SAME_UPPER || onnx->auto_pad == BM_PAD_SAME_LOWER;
}

/* The part of some padding that goes in front. */
static int64_t front_share(int64_t total, bool larger_at_end)
{

    return larger_at_end ? total / 2 : total - total / 2;
}

static bool read_kernel(struct bm_graph *g, const struct bm_onnx_window *onnx,
                        const struct bm_node *x, const struct bm_node *weight,
                        struct bm_ints *kernel)
{
    *kernel = onnx->kernel_shape;
    if (!weight)
        return kernel->n > 0 || BM_FAIL(g, "'kernel_shape' is required");
    if (weight->type.rank != x->type.rank)
        return BM_FAIL(g, "the weight is %s, but needs %d dimensions, like the input",
                       bm_shape_text(g->ctx, &weight->type), x->type.rank);
    struct bm_ints given = *kernel;
    *kernel = (struct bm_ints){weight->type.rank - 2, weight->type.dim + 2};
    if (given.n && (given.n != kernel->n ||
                    memcmp(given.v, kernel->v, (size_t)given.n * sizeof *given.v) != 0))
        return BM_FAIL(g, "'kernel_shape' differs from the weight, which is %s",
                       bm_shape_text(g->ctx, &weight->type));
    return true;
}

static void pad_to_same(struct bm_ctx *ctx, struct bm_window *window, const int64_t *size,
                        bool upper)
{
    int rank = window->kernel.n;
    int64_t *pads = BM_NEW(ctx, int64_t, 2 * (size_t)rank);
    for (int i = 0; i < rank; i++) {
        int64_t stride = window->stride.v[i];
        int64_t outputs = (size[i] + stride - 1) / stride;
        int64_t total = MAX((outputs - 1) * stride + bm_window_span(window, i) - size[i], 0);
        pads[i] = front_share(total, upper);
        pads[rank + i] = total - pads[i];
    }
    window->pad_before.v = pads;
    window->pad_after.v = pads + rank;
}

bool bm_read_onnx_window(struct bm_graph *g, const struct bm_onnx_window *onnx,
                         const struct bm_node *x, const struct bm_node *weight,
                         struct bm_window *window)
{
    int rank = x->type.rank - 2;
    if (rank < 1 || rank > BM_MAX_SPATIAL)
        return BM_FAIL(g, "the input is %s, but needs a batch, channels and 1 to %d spatial axes",
                       bm_shape_text(g->ctx, &x->type), BM_MAX_SPATIAL);
    struct bm_ints pads = onnx->pads;
    *window = (struct bm_window){.stride = onnx->strides, .dilation = onnx->dilations};
    if (!read_kernel(g, onnx, x, weight, &window->kernel) ||
        !bm_check_list(g, "kernel_shape", &window->kernel, rank, 1) ||
        !bm_check_list(g, "strides", &window->stride, rank, 1) ||
        !bm_check_list(g, "dilations", &window->dilation, rank, 1) ||
        !bm_check_list(g, "pads", &pads, 2 * rank, 0))
        return false;
    if (onnx->auto_pad == BM_PAD_VALID && !bm_ints_all(pads, 0))
        return BM_FAIL(g, "'auto_pad' is VALID, but 'pads' is not zero: give only one of them");
    window->pad_before = (struct bm_ints){rank, pads.v};
    window->pad_after = (struct bm_ints){rank, pads.v + rank};
    if (pads_to_same(onnx))
        pad_to_same(g->ctx, window, x->type.dim + 2, onnx->auto_pad == BM_PAD_SAME_UPPER);
    return true;
}

struct bm_node *bm_weight_from_onnx(struct bm_graph *g, struct bm_node *weight)
{
    if (!weight)
        return NULL;
    int rank = weight->type.rank;
    int64_t perm[BM_MAX_RANK];
    for (int i = 0; i < rank; i++)
        perm[i] = i < rank - 2 ? i + 2 : rank - 1 - i;
    return bm_transpose(g, weight, (struct bm_ints){rank, perm});
}

struct onnx_conv {
    struct bm_onnx_window window;
    int64_t group;
    struct bm_ints output_padding, output_shape; /* of ConvTranspose */
};

/* Checks the input's channels against what the weight expects, and the bias against the result. */
static bool check_channels(struct bm_graph *g, const struct bm_use *use, bool transposed)
{
    int64_t group = ((const struct onnx_conv *)use->attrs)->group;
    const struct bm_node *x = use->in[0];
    const struct bm_node *weight = use->in[1];
    const struct bm_node *bias = use->in[2];
    if (group < 1 || group > BM_MAX_ELEMENTS || weight->type.dim[0] % group)
        return BM_FAIL(
            g, "'group' is %" PRId64 ", but must divide the first dimension of the weight, %s",
            group, bm_shape_text(g->ctx, &weight->type));
    int64_t sizes[] = {weight->type.dim[0], weight->type.dim[1] * group};
    if (x->type.dim[1] != sizes[!transposed]) {
        BM_FAIL(g, "input has %" PRId64 " channels, but weight %s expects %" PRId64, x->type.dim[1],
                bm_shape_text(g->ctx, &weight->type), sizes[!transposed]);
        return x->loc.node && bm_note(g->ctx, "the input comes from '%s', shape %s", x->loc.node,
                                      bm_shape_text(g->ctx, &x->type));
    }
    if (bias && (bias->type.rank != 1 || bias->type.dim[0] != sizes[transposed]))
        return BM_FAIL(g, "the bias is %s, but must be [%" PRId64 "]",
                       bm_shape_text(g->ctx, &bias->type), sizes[transposed]);
    return true;
}

static bool expand_conv(struct bm_graph *g, const struct bm_use *use)
{
    const struct onnx_conv *onnx = use->attrs;
    struct bm_node *weight = use->in[1];
    struct bm_conv conv = {.groups = onnx->group};
    if (!bm_read_onnx_window(g, &onnx->window, use->in[0], weight, &conv.window) ||
        !check_channels(g, use, false))
        return false;
    struct bm_node *x = bm_channels_last(g, use->in[0]);
    struct bm_node *bias =
        use->in[2] ? use->in[2] : bm_const_fill(g, BM_TYPE(BM_F32, weight->type.dim[0]), 0);
    use->out[0] = bm_channels_first(
        g, BM_ADD(g, &bm_op_fconv, &conv, x, bm_weight_from_onnx(g, weight), bias));
    return use->out[0] != NULL;
}

static const struct onnx_conv conv_defaults = {.group = 1};
static const struct bm_attr conv_attrs[] = {
    BM_ONNX_WINDOW_ATTRS, {BM_ATTR(struct onnx_conv, group)}, {0}};

const struct bm_op bm_op_onnx_conv = {
    .onnx = "Conv",
    .doc = "Convolution in 1 to 3 dimensions.",
    .inputs = 2,
    .max_inputs = 3,
    BM_ATTRS(struct onnx_conv, conv_attrs),
    .defaults = &conv_defaults,
    .expand = expand_conv,
};

/* The result's spatial size, and how much of the whole transpose lies before it. */
static bool transposed_extent(struct bm_graph *g, const struct bm_use *use,
                              const struct bm_window *window, int64_t *before, int64_t *size)
{
    const struct onnx_conv *onnx = use->attrs;
    int rank = window->kernel.n;
    struct bm_ints extra = onnx->output_padding;
    struct bm_ints shape = onnx->output_shape;
    if (shape.n == rank + 2) /* with the batch and channels, as some exporters write it */
        shape = (struct bm_ints){rank, shape.v + 2};
    if (!bm_check_list(g, "output_padding", &extra, rank, 0) ||
        (shape.n && !bm_check_list(g, "output_shape", &shape, rank, 1)))
        return false;
    for (int i = 0; i < rank; i++) {
        int64_t in = use->in[0]->type.dim[i + 2];
        int64_t whole = (in - 1) * window->stride.v[i] + bm_window_span(window, i) + extra.v[i];
        if (shape.n || pads_to_same(&onnx->window)) {
            size[i] = shape.n ? shape.v[i] : in * window->stride.v[i];
            /* A result larger than the whole grows at its end. */
            before[i] =
                front_share(MAX(whole - size[i], 0), onnx->window.auto_pad == BM_PAD_SAME_UPPER);
        } else {
            before[i] = window->pad_before.v[i];
            size[i] = whole - before[i] - window->pad_after.v[i];
        }
        if (size[i] < 1 || whole > BM_MAX_ELEMENTS)
            return BM_FAIL(g,
                           "spatial axis %d would have size %" PRId64 ", and must be from 1 to %d",
                           i, size[i] < 1 ? size[i] : whole, BM_MAX_ELEMENTS);
    }
    return true;
}

static bool expand_conv_transpose(struct bm_graph *g, const struct bm_use *use)
{
    const struct onnx_conv *onnx = use->attrs;
    struct bm_conv conv = {.groups = onnx->group};
    int64_t before[BM_MAX_SPATIAL];
    int64_t size[BM_MAX_SPATIAL];
    if (!bm_read_onnx_window(g, &onnx->window, use->in[0], use->in[1], &conv.window) ||
        !check_channels(g, use, true) || !transposed_extent(g, use, &conv.window, before, size))
        return false;
    conv.window.pad_before.v = before;
    struct bm_node *x = bm_channels_last(g, use->in[0]);
    struct bm_node *y = bm_conv_transposed(g, &conv, x, bm_weight_from_onnx(g, use->in[1]), size);
    use->out[0] = bm_channels_first(g, use->in[2] ? bm_binary(g, &bm_op_add, y, use->in[2]) : y);
    return use->out[0] != NULL;
}

static const struct bm_attr conv_transpose_attrs[] = {
    BM_ONNX_WINDOW_ATTRS,
    {BM_ATTR(struct onnx_conv, group)},
    {BM_ATTR(struct onnx_conv, output_padding)},
    {BM_ATTR(struct onnx_conv, output_shape)},
    {0},
};

const struct bm_op bm_op_onnx_conv_transpose = {
    .onnx = "ConvTranspose",
    .doc = "Transposed convolution in 1 to 3 dimensions.",
    .inputs = 2,
    .max_inputs = 3,
    BM_ATTRS(struct onnx_conv, conv_transpose_attrs),
    .defaults = &conv_defaults,
    .expand = expand_conv_transpose,
};
