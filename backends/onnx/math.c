/* Writing arithmetic. Most of it works in any layout, and takes its input's. */
#include "ops/math/math.h"

#include "backends/onnx/exporter.h"

void bm_onnx_write_described(struct bm_exporter *e, const struct bm_node *n)
{
    bool elementwise = n->op->traits & BM_ELEMENTWISE;
    struct bm_onnx_layout layout = elementwise ? bm_onnx_common_layout(e, n) : bm_onnx_plain(n->type.rank);
    const char **in = BM_NEW(e->w.ctx, const char *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++)
        in[i] = elementwise ? bm_onnx_get(e, n->in[i], layout) : bm_onnx_get_plain(e, n->in[i]);
    bm_onnx_put(e, n, bm_onnx_add(&e->w, n->op->onnx, n->n_in, in), layout);
    bm_onnx_set_all(&e->w, n->op->attrs, n->attrs);
}

static void write_cast(struct bm_exporter *e, const struct bm_node *n)
{
    struct bm_onnx_layout layout = bm_onnx_layout_of(e, n->in[0]);
    bm_onnx_put(e, n, bm_onnx_cast(&e->w, bm_onnx_get(e, n->in[0], layout), n->type.dtype), layout);
}

static void write_reduce(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_reduce *a = n->attrs;
    const char *type = n->op == &bm_op_reduce_sum    ? "ReduceSum"
                       : n->op == &bm_op_reduce_mean ? "ReduceMean"
                       : n->op == &bm_op_reduce_max  ? "ReduceMax"
                       : n->op == &bm_op_reduce_min  ? "ReduceMin"
                                                     : "ReduceProd";
    struct bm_onnx_layout layout = bm_onnx_layout_of(e, n->in[0]);
    int64_t axes[BM_MAX_RANK] = {0};
    for (int i = 0; i < a->axes.n; i++)
        axes[i] = bm_onnx_position(&layout, a->axes.v[i]);
    const char *x = bm_onnx_get(e, n->in[0], layout);
    if (a->axes.n)
        x = BM_EMIT(&e->w, type, x, bm_onnx_list(&e->w, (struct bm_ints){a->axes.n, axes}));
    bm_onnx_put(e, n, x, layout);
}

static void write_softmax(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_softmax *a = n->attrs;
    struct bm_onnx_layout layout = bm_onnx_layout_of(e, n->in[0]);
    const char *x = bm_onnx_get(e, n->in[0], layout);
    bm_onnx_put(e, n, BM_EMIT(&e->w, a->log ? "LogSoftmax" : "Softmax", x), layout);
    bm_onnx_set_int(&e->w, "axis", bm_onnx_position(&layout, a->axis));
}

static void write_batch_norm(struct bm_exporter *e, const struct bm_node *n)
{
    enum { INPUTS = 5 };
    const struct bm_batch_norm *a = n->attrs;
    struct bm_onnx_writer *w = &e->w;
    bool is_vector = n->type.rank == 1; /* which ONNX would take for one channel */
    struct bm_onnx_layout layout = is_vector ? bm_onnx_plain(1) : bm_onnx_channels_at(n->type.rank, (int)a->axis);
    const char *in[INPUTS] = {bm_onnx_get(e, n->in[0], layout)};
    for (int i = 1; i < INPUTS; i++)
        in[i] = bm_onnx_get_plain(e, n->in[i]);
    if (is_vector)
        in[0] = bm_onnx_reshape(w, in[0], BM_INTS(1, n->type.dim[0]));
    const char *y = bm_onnx_add(w, "BatchNormalization", INPUTS, in);
    bm_onnx_set(w, "epsilon", (struct bm_value){BM_ATTR_FLOAT, .real = a->epsilon});
    e->main = bm_onnx_last(w);
    bm_onnx_put(e, n, is_vector ? bm_onnx_reshape(w, y, bm_shape(n)) : y, layout);
}

static void write_dropout(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_dropout *a = n->attrs;
    struct bm_onnx_layout layout = bm_onnx_layout_of(e, n->in[0]);
    const char *x = bm_onnx_get(e, n->in[0], layout);
    bm_onnx_put(e, n, BM_EMIT(&e->w, "Dropout", x, bm_onnx_scalar(&e->w, BM_F32, a->ratio)), layout);
}

const struct bm_onnx_rule bm_onnx_math_rules[] = {
    {&bm_op_cast, write_cast},
    {&bm_op_reduce_sum, write_reduce},
    {&bm_op_reduce_mean, write_reduce},
    {&bm_op_reduce_max, write_reduce},
    {&bm_op_reduce_min, write_reduce},
    {&bm_op_reduce_prod, write_reduce},
    {&bm_op_softmax, write_softmax},
    {&bm_op_batch_norm, write_batch_norm},
    {&bm_op_dropout, write_dropout},
    {0},
};
