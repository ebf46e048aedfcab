/* ONNX's operators that make a series from constants: Range and the windows. */
#include "ops/math/algebra.h"

static bool range_expand(struct bm_graph *g, const struct bm_use *use)
{
    static const char *const names[] = {"the start", "the limit", "the step"};
    struct bm_node *in[3];
    double value[3];
    for (int i = 0; i < 3; i++) {
        in[i] = bm_as_scalar(g, use->in[i], names[i]);
        if (!bm_need_const(g, in[i], names[i]))
            return false;
        value[i] = bm_load_real(in[i]->data, in[i]->type.dtype, 0);
    }
    /* In the inputs' own type, since rounding decides whether the limit is reached. */
    struct bm_node *span = sub(g, in[1], in[0]);
    if (!span)
        return false;
    double steps = bm_load_real(span->data, span->type.dtype, 0) / value[2];
    double count = ceil(span->type.dtype == BM_F32 ? (float)steps : steps);
    if (!(count <= BM_MAX_ELEMENTS) || value[2] == 0)
        return BM_FAIL(g, "a range from %g to %g in steps of %g is too long", value[0], value[1],
                       value[2]);
    struct bm_node *index =
        bm_cast(g, bm_iota(g, (int64_t)fmax(count, 0), 0, 1), in[0]->type.dtype);
    return yield(use, add(g, in[0], mul(g, index, in[2])));
}

const struct bm_op bm_op_onnx_range = {.onnx = "Range",
                                       .doc = "Evenly spaced numbers, from constants.",
                                       .inputs = 3,
                                       .expand = range_expand};

struct window {
    enum bm_dtype output_datatype;
    bool periodic;
};

static const struct bm_attr window_attrs[] = {
    {BM_ATTR(struct window, output_datatype)}, {BM_ATTR(struct window, periodic)}, {0}};

/* a[0] - a[1] cos(t) + a[2] cos(2 t), over one turn of t. */
static bool window_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct window *window = use->attrs;
    const double *a = use->op->detail;
    int64_t size;
    if (!bm_read_int(g, use->in[0], "the size", &size) ||
        !bm_type_check(g->ctx, &g->loc, &BM_TYPE(BM_F32, size)))
        return false;
    float *values = BM_NEW(g->ctx, float, (size_t)size);
    for (int64_t i = 0; i < size; i++) {
        double t = 2 * G_PI * (double)i / (double)(size - !window->periodic);
        values[i] = (float)(a[0] - a[1] * cos(t) + a[2] * cos(2 * t));
    }
    struct bm_node *y = bm_const(g, BM_TYPE(BM_F32, size), values);
    return yield(use, bm_dtype_is_float(window->output_datatype)
                          ? y
                          : bm_cast(g, y, window->output_datatype));
}

#define WINDOW(type, ...)                                                                    \
    .onnx = (type), .doc = "A window of a constant size.", .inputs = 1,                      \
    BM_ATTRS(struct window, window_attrs), .defaults = &(const struct window){BM_F32, true}, \
    .expand = window_expand, .detail = (const double[])                                      \
    {                                                                                        \
        __VA_ARGS__                                                                          \
    }

const struct bm_op bm_op_onnx_hann_window = {WINDOW("HannWindow", 0.5, 0.5, 0)};
const struct bm_op bm_op_onnx_hamming_window = {WINDOW("HammingWindow", 25.0 / 46, 21.0 / 46, 0)};
const struct bm_op bm_op_onnx_blackman_window = {WINDOW("BlackmanWindow", 0.42, 0.5, 0.08)};
