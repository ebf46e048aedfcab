/* Writing float layers and pools, channels first. */
#include "backends/onnx/exporter.h"
#include "ops/layer/conv.h"

enum { OPSET_OF_DILATED_AVERAGE = 19 };

static bool is_dilated(const struct bm_window *window)
{
    for (int i = 0; i < window->dilation.n; i++)
        if (window->dilation.v[i] != 1)
            return true;
    return false;
}

void bm_onnx_set_window(struct bm_onnx_writer *w, const struct bm_window *window, bool padded)
{
    bm_onnx_set_ints(w, "kernel_shape", window->kernel);
    bm_onnx_set_ints(w, "strides", window->stride);
    if (is_dilated(window))
        bm_onnx_set_ints(w, "dilations", window->dilation);
    if (padded)
        bm_onnx_set_ints(w, "pads", bm_onnx_joined(w->ctx, window->pad_before, window->pad_after));
}

static struct bm_onnx_layout channels_first(const struct bm_node *n)
{
    return bm_onnx_channels_at(n->type.rank, n->type.rank - 1);
}

struct bm_ints bm_onnx_plane_pads(struct bm_ctx *ctx, const struct bm_window *window)
{
    return bm_onnx_joined(ctx, bm_onnx_joined(ctx, BM_INTS(0, 0), window->pad_before),
                          bm_onnx_joined(ctx, BM_INTS(0, 0), window->pad_after));
}

/* Of fconv and its transpose, whose weights ONNX lays out alike. */
static void write_conv(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_conv *a = n->attrs;
    struct bm_onnx_writer *w = &e->w;
    bool is_fc = a->window.kernel.n == 0;
    bool forward = n->op == &bm_op_fconv;
    const char *in[3] = {bm_onnx_get(e, n->in[0], channels_first(n))};
    in[1] = bm_onnx_get(e, n->in[1], bm_onnx_filters_first(n->type.rank));
    in[2] = forward ? bm_onnx_get_plain(e, n->in[2]) : NULL;
    if (is_fc && a->groups == 1) {
        bm_onnx_put(e, n, bm_onnx_add(w, "Gemm", n->n_in, in), channels_first(n));
        bm_onnx_set_int(w, "transB", forward);
        return;
    }
    for (int i = 0; is_fc && i < 2; i++) /* Gemm has no groups */
        in[i] = BM_EMIT(w, "Unsqueeze", in[i], bm_onnx_list(w, BM_INTS(2)));
    const char *y = bm_onnx_add(w, forward ? "Conv" : "ConvTranspose", n->n_in, in);
    bm_onnx_set_window(w, &a->window, forward);
    bm_onnx_set_int(w, "group", a->groups);
    e->main = bm_onnx_last(w);
    bm_onnx_put(e, n, is_fc ? bm_onnx_reshape(w, y, bm_shape(n)) : y, channels_first(n));
}

/* onnxruntime takes only pads that are smaller than the kernel. */
static bool has_small_pads(const struct bm_window *window)
{
    for (int i = 0; i < window->kernel.n; i++)
        if (MAX(window->pad_before.v[i], window->pad_after.v[i]) >= window->kernel.v[i])
            return false;
    return true;
}

static void write_pool(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_window *window = n->attrs;
    struct bm_onnx_writer *w = &e->w;
    bool is_mean = n->op == &bm_op_pool_mean;
    const char *x = bm_onnx_get(e, n->in[0], channels_first(n));
    if (!has_small_pads(window)) {
        double least = n->type.word.bits ? (double)bm_word_min(&n->type.word) : -INFINITY;
        const char *value = bm_onnx_scalar(w, n->type.dtype, is_mean ? 0 : least);
        x = BM_EMIT(w, "Pad", x, bm_onnx_list(w, bm_onnx_plane_pads(w->ctx, window)), value);
    }
    if (window->kernel.n) {
        x = BM_EMIT(w, is_mean ? "AveragePool" : "MaxPool", x);
        bm_onnx_set_window(w, window, has_small_pads(window));
        if (is_mean)
            bm_onnx_set_int(w, "count_include_pad", 1);
    }
    if (is_mean && is_dilated(window))
        *e->opset = MAX(*e->opset, OPSET_OF_DILATED_AVERAGE);
    bm_onnx_put(e, n, x, channels_first(n));
}

/* MaxPool's second output counts through all of its input's planes. */
static void write_pool_argmax(struct bm_exporter *e, const struct bm_node *n)
{
    struct bm_onnx_writer *w = &e->w;
    const struct bm_node *x = n->in[0];
    BM_EMIT(w, "MaxPool", bm_onnx_get(e, x, channels_first(n)));
    const char *indices = bm_onnx_second_output(w);
    bm_onnx_set_window(w, n->attrs, true);
    const char *pixels = bm_onnx_i64(w, bm_type_span(&x->type, 1, x->type.rank - 1));
    bm_onnx_put(e, n, BM_EMIT(w, "Mod", indices, pixels), channels_first(n));
}

static void write_matmul(struct bm_exporter *e, const struct bm_node *n)
{
    struct bm_onnx_layout plain = bm_onnx_plain(n->type.rank);
    bm_onnx_put(e, n, bm_onnx_add(&e->w, "MatMul", 2, bm_onnx_get_inputs(e, n, plain)), plain);
}

const struct bm_onnx_rule bm_onnx_layer_rules[] = {
    {&bm_op_fconv, write_conv},
    {&bm_op_fconv_transposed, write_conv},
    {&bm_op_pool_argmax, write_pool_argmax},
    {&bm_op_pool_max, write_pool},
    {&bm_op_pool_mean, write_pool},
    {&bm_op_matmul, write_matmul},
    {0},
};
