/* Writing arithmetic. Most of it works in any layout, and takes its input's. */
#include "ops/math/math.h"

#include "backends/onnx/exporter.h"

void bm_onnx_write_described(struct bm_exporter *e, const struct bm_node *n)
{
    bool elementwise = n->op->traits & BM_ELEMENTWISE;
    struct bm_onnx_layout layout =
        elementwise ? bm_onnx_common_layout(e, n) : bm_onnx_plain(n->type.rank);
    const char **in = BM_NEW(e->w.ctx, const char *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++)
        in[i] = elementwise ? bm_onnx_get(e, n->in[i], layout) : bm_onnx_get_plain(e, n->in[i]);
    bm_onnx_put(e, n, bm_onnx_add(&e->w, n->op->onnx, n->n_in, in), layout);
    bm_onnx_set_all(&e->w, n->op->attrs, n->attrs);
}

/* ONNX neither orders nor selects bools, nor does onnxruntime 16-bit integers, so they go as i32.
 */
static const char *as_number(struct bm_onnx_writer *w, const char *x, const struct bm_node *n)
{
    enum bm_dtype dtype = n->type.dtype;
    return dtype == BM_BOOL || dtype == BM_I16 || dtype == BM_U16 ? bm_onnx_cast(w, x, BM_I32) : x;
}

/* The maximum of no bools is the least i32, which a cast would make true. */
static const char *as_result(struct bm_onnx_writer *w, const char *y, const struct bm_node *n)
{
    enum bm_dtype dtype = n->type.dtype;
    if (dtype == BM_BOOL)
        return BM_EMIT(w, "Less", bm_onnx_scalar(w, BM_I32, 0), y);
    return dtype == BM_I16 || dtype == BM_U16 ? bm_onnx_cast(w, y, dtype) : y;
}

static const struct spelling {
    const struct bm_op *op;
    const char *type, *on_bools; /* the second is NULL where ONNX has none */
} spellings[] = {
    {&bm_op_add, "Add", NULL},
    {&bm_op_sub, "Sub", NULL},
    {&bm_op_mul, "Mul", NULL},
    {&bm_op_div, "Div", NULL},
    {&bm_op_min, "Min", "And"},
    {&bm_op_max, "Max", "Or"},
    {&bm_op_pow, "Pow", NULL},
    {&bm_op_rem, "Mod", NULL},
    {&bm_op_bit_and, "BitwiseAnd", "And"},
    {&bm_op_bit_or, "BitwiseOr", "Or"},
    {&bm_op_bit_xor, "BitwiseXor", "Xor"},
    {&bm_op_shift_left, "BitShift", NULL},
    {&bm_op_shift_right, "BitShift", NULL},
    {&bm_op_equal, "Equal", "Equal"},
    {&bm_op_less, "Less", NULL},
    {&bm_op_less_equal, "LessOrEqual", NULL},
    {&bm_op_reduce_sum, "ReduceSum", NULL},
    {&bm_op_reduce_mean, "ReduceMean", NULL},
    {&bm_op_reduce_max, "ReduceMax", NULL},
    {&bm_op_reduce_min, "ReduceMin", NULL},
    {&bm_op_reduce_prod, "ReduceProd", NULL},
};

static const struct spelling *spelling_of(const struct bm_op *op)
{
    const struct spelling *spelling = spellings;
    while (spelling->op != op)
        spelling++;
    return spelling;
}

static void write_binary(struct bm_exporter *e, const struct bm_node *n)
{
    struct bm_onnx_writer *w = &e->w;
    const struct spelling *spelling = spelling_of(n->op);
    struct bm_onnx_layout layout = bm_onnx_common_layout(e, n);
    const char **in = bm_onnx_get_inputs(e, n, layout);
    bool logical = n->in[0]->type.dtype == BM_BOOL && spelling->on_bools;
    bool selects = !logical && (n->op == &bm_op_min || n->op == &bm_op_max);
    bool compares = !logical && n->type.dtype == BM_BOOL;
    for (int i = 0; (selects || compares) && i < 2; i++)
        in[i] = as_number(w, in[i], n->in[i]);
    const char *y = bm_onnx_add(w, logical ? spelling->on_bools : spelling->type, 2, in);
    bm_onnx_put(e, n, selects ? as_result(w, y, n) : y, layout);
    if (n->op == &bm_op_rem)
        bm_onnx_set_int(w, "fmod", 1);
    if (n->op == &bm_op_shift_left || n->op == &bm_op_shift_right)
        bm_onnx_set(w, "direction",
                    (struct bm_value){BM_ATTR_STRING,
                                      .string = n->op == &bm_op_shift_left ? "LEFT" : "RIGHT"});
}

static void write_where(struct bm_exporter *e, const struct bm_node *n)
{
    struct bm_onnx_layout layout = bm_onnx_common_layout(e, n);
    const char **in = bm_onnx_get_inputs(e, n, layout);
    for (int i = 1; i < 3; i++)
        in[i] = as_number(&e->w, in[i], n);
    bm_onnx_put(e, n, as_result(&e->w, bm_onnx_add(&e->w, "Where", 3, in), n), layout);
}

static void write_gate(struct bm_exporter *e, const struct bm_node *n)
{
    struct bm_onnx_writer *w = &e->w;
    struct bm_onnx_layout layout = bm_onnx_common_layout(e, n);
    const char **in = bm_onnx_get_inputs(e, n, layout);
    const char *zero = bm_onnx_scalar(w, BM_F32, 0);
    bm_onnx_put(e, n, BM_EMIT(w, "Where", BM_EMIT(w, "Less", zero, in[1]), in[0], zero), layout);
}

static void write_scan(struct bm_exporter *e, const struct bm_node *n)
{
    enum { OPSET_OF_CUMPROD = 26 };
    const struct bm_scan *a = n->attrs;
    struct bm_onnx_layout layout = bm_onnx_layout_of(e, n->in[0]);
    const char *x = bm_onnx_get(e, n->in[0], layout);
    const char *axis = bm_onnx_i64(&e->w, bm_onnx_position(&layout, a->axis));
    bm_onnx_put(e, n, BM_EMIT(&e->w, n->op == &bm_op_cumsum ? "CumSum" : "CumProd", x, axis),
                layout);
    bm_onnx_set_int(&e->w, "exclusive", a->exclusive);
    bm_onnx_set_int(&e->w, "reverse", a->reverse);
    if (n->op == &bm_op_cumprod)
        *e->opset = MAX(*e->opset, OPSET_OF_CUMPROD);
}

/* TopK prefers the first among equals, so for the last it searches the axis backwards. */
static const char *best_positions(struct bm_onnx_writer *w, const struct bm_node *n, const char *x,
                                  int64_t axis)
{
    const struct bm_top_k *a = n->attrs;
    if (a->last) {
        const char *back = bm_onnx_list(w, BM_INTS(-1));
        const char *end = bm_onnx_list(w, BM_INTS(INT64_MIN));
        x = BM_EMIT(w, "Slice", x, back, end, bm_onnx_list(w, BM_INTS(axis)), back);
    }
    BM_EMIT(w, "TopK", x, bm_onnx_list(w, BM_INTS(a->k)));
    bm_onnx_set_int(w, "axis", axis);
    bm_onnx_set_int(w, "largest", !a->smallest);
    const char *y = bm_onnx_second_output(w);
    return a->last ? BM_EMIT(w, "Sub", bm_onnx_i64(w, n->in[0]->type.dim[a->axis] - 1), y) : y;
}

static void write_top_k(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_top_k *a = n->attrs;
    struct bm_onnx_writer *w = &e->w;
    struct bm_onnx_layout layout = bm_onnx_layout_of(e, n->in[0]);
    const char *x = as_number(w, bm_onnx_get(e, n->in[0], layout), n->in[0]);
    int64_t axis = bm_onnx_position(&layout, a->axis);
    if (a->k != 1) {
        bm_onnx_put(e, n, best_positions(w, n, x, axis), layout);
        return;
    }
    bm_onnx_put(e, n, BM_EMIT(w, a->smallest ? "ArgMin" : "ArgMax", x), layout);
    bm_onnx_set_int(w, "axis", axis);
    bm_onnx_set_int(w, "select_last_index", a->last);
}

static void write_cast(struct bm_exporter *e, const struct bm_node *n)
{
    struct bm_onnx_layout layout = bm_onnx_layout_of(e, n->in[0]);
    bm_onnx_put(e, n, bm_onnx_cast(&e->w, bm_onnx_get(e, n->in[0], layout), n->type.dtype), layout);
}

static void write_reduce(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_reduce *a = n->attrs;
    struct bm_onnx_layout layout = bm_onnx_layout_of(e, n->in[0]);
    int64_t axes[BM_MAX_RANK] = {0};
    for (int i = 0; i < a->axes.n; i++)
        axes[i] = bm_onnx_position(&layout, a->axes.v[i]);
    const char *x = bm_onnx_get(e, n->in[0], layout);
    if (a->axes.n) {
        x = as_number(&e->w, x, n);
        x = BM_EMIT(&e->w, spelling_of(n->op)->type, x,
                    bm_onnx_list(&e->w, (struct bm_ints){a->axes.n, axes}));
        x = as_result(&e->w, x, n);
    }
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
    struct bm_onnx_layout layout =
        is_vector ? bm_onnx_plain(1) : bm_onnx_channels_at(n->type.rank, (int)a->axis);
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
    bm_onnx_put(e, n, BM_EMIT(&e->w, "Dropout", x, bm_onnx_scalar(&e->w, BM_F32, a->ratio)),
                layout);
}

const struct bm_onnx_rule bm_onnx_math_rules[] = {
    {&bm_op_add, write_binary},
    {&bm_op_sub, write_binary},
    {&bm_op_mul, write_binary},
    {&bm_op_div, write_binary},
    {&bm_op_min, write_binary},
    {&bm_op_max, write_binary},
    {&bm_op_pow, write_binary},
    {&bm_op_rem, write_binary},
    {&bm_op_bit_and, write_binary},
    {&bm_op_bit_or, write_binary},
    {&bm_op_bit_xor, write_binary},
    {&bm_op_shift_left, write_binary},
    {&bm_op_shift_right, write_binary},
    {&bm_op_equal, write_binary},
    {&bm_op_less, write_binary},
    {&bm_op_less_equal, write_binary},
    {&bm_op_where, write_where},
    {&bm_op_gate, write_gate},
    {&bm_op_cumsum, write_scan},
    {&bm_op_cumprod, write_scan},
    {&bm_op_top_k, write_top_k},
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
