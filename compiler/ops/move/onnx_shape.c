/* ONNX operators that change or report only a shape. */
#include "ops/move/view.h"

struct reshape {
    bool allowzero;
};
static const struct bm_attr reshape_attrs[] = {{BM_ATTR(struct reshape, allowzero)}, {0}};

/* In the shape, 0 copies the input's dimension, and one -1 stands for what is left. */
static bool expand_reshape(struct bm_graph *g, const struct bm_use *use)
{
    const struct reshape *a = use->attrs;
    const struct bm_type *x = &use->in[0]->type;
    struct bm_ints shape;
    if (!bm_read_ints(g, use->in[1], "the shape", &shape))
        return false;
    int64_t *dim = BM_NEW(g->ctx, int64_t, (size_t)shape.n);
    int open = -1;
    for (int i = 0; i < shape.n; i++) {
        dim[i] = shape.v[i];
        if (dim[i] == 0 && !a->allowzero) {
            if (!bm_check_plain_axis(g, i, use->in[0]))
                return bm_note(g->ctx, "a 0 in the shape copies the input's dimension");
            dim[i] = x->dim[i];
        } else if (dim[i] == -1) {
            if (open >= 0)
                return BM_FAIL(g, "the shape holds -1 more than once");
            dim[open = i] = 1;
        }
    }
    struct bm_type y = *x;
    if (!bm_set_shape(g, &y, (struct bm_ints){shape.n, dim}))
        return false;
    int64_t known = bm_type_count(&y);
    if (open >= 0 && (known == 0 || bm_type_count(x) % known))
        return BM_FAIL(g, "cannot reshape %s into equal parts of %" PRId64 " elements",
                       bm_shape_text(g->ctx, x), known);
    if (open >= 0)
        y.dim[open] = bm_type_count(x) / known;
    return (use->out[0] = bm_reshape(g, use->in[0], bm_dims(&y)));
}

const struct bm_op bm_op_onnx_reshape = {
    .onnx = "Reshape",
    .doc = "Gives the same elements a new, constant shape.",
    .inputs = 2,
    BM_ATTRS(struct reshape, reshape_attrs),
    .expand = expand_reshape,
};

static bool expand_flatten(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_type *x = &use->in[0]->type;
    int64_t axis = ((const struct bm_along *)use->attrs)->axis;
    if (axis != x->rank && !bm_check_axis(g, &axis, x->rank))
        return false;
    int64_t rows = bm_type_span(x, 0, (int)axis), columns = bm_type_span(x, (int)axis, x->rank);
    return (use->out[0] = bm_reshape(g, use->in[0], BM_INTS(rows, columns)));
}

const struct bm_op bm_op_onnx_flatten = {
    .onnx = "Flatten",
    .doc = "Makes a matrix, whose columns are the axes from `axis` on.",
    .inputs = 1,
    BM_ATTRS(struct bm_along, bm_along_attrs),
    .defaults = &(const struct bm_along){1},
    .expand = expand_flatten,
};

struct axes {
    struct bm_ints axes;
};
static const struct bm_attr axes_attrs[] = {{BM_ATTR(struct axes, axes)}, {0}};

static bool mark_axes(struct bm_graph *g, struct bm_ints axes, int rank, bool *marked)
{
    if (!bm_resolve_axes(g, &axes, rank))
        return false;
    for (int i = 0; i < axes.n; i++)
        marked[axes.v[i]] = true;
    return true;
}

static bool expand_squeeze(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_type *x = &use->in[0]->type;
    struct bm_ints axes = ((const struct axes *)use->attrs)->axes;
    bool marked[BM_MAX_RANK] = {false};
    if (!bm_override_ints(g, use, 1, "the axes", &axes) || !mark_axes(g, axes, x->rank, marked))
        return false;
    struct bm_type y = {0};
    for (int i = 0; i < x->rank; i++) {
        if (axes.v && marked[i] && x->dim[i] != 1)
            return BM_FAIL(g, "cannot remove axis %d of %s, whose size is not 1", i,
                           bm_shape_text(g->ctx, x));
        if (!marked[i] || x->dim[i] != 1)
            y.dim[y.rank++] = x->dim[i];
    }
    return (use->out[0] = bm_reshape(g, use->in[0], bm_dims(&y)));
}

const struct bm_op bm_op_onnx_squeeze = {
    .onnx = "Squeeze",
    .doc = "Removes axes of size 1.",
    .inputs = 1,
    .max_inputs = 2,
    BM_ATTRS(struct axes, axes_attrs),
    .expand = expand_squeeze,
};

static bool expand_unsqueeze(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_type *x = &use->in[0]->type;
    struct bm_ints axes = ((const struct axes *)use->attrs)->axes;
    if (!bm_override_ints(g, use, 1, "the axes", &axes))
        return false;
    if (!axes.v)
        return BM_FAIL(g, "the axes are missing");
    struct bm_type y = {.rank = x->rank + axes.n};
    bool marked[BM_MAX_RANK] = {false};
    if (!bm_type_check(g->ctx, &g->loc, &y) || !mark_axes(g, axes, y.rank, marked))
        return false;
    for (int i = 0, from = 0; i < y.rank; i++)
        y.dim[i] = marked[i] ? 1 : x->dim[from++];
    return (use->out[0] = bm_reshape(g, use->in[0], bm_dims(&y)));
}

const struct bm_op bm_op_onnx_unsqueeze = {
    .onnx = "Unsqueeze",
    .doc = "Inserts axes of size 1.",
    .inputs = 1,
    .max_inputs = 2,
    BM_ATTRS(struct axes, axes_attrs),
    .expand = expand_unsqueeze,
};

struct shape {
    int64_t start, end;
};
static const struct bm_attr shape_attrs[] = {
    {BM_ATTR(struct shape, start)},
    {BM_ATTR(struct shape, end)},
    {0},
};

static int clamp_axis(int64_t axis, int rank)
{
    return (int)(axis < 0 ? MAX(axis + rank, 0) : MIN(axis, rank));
}

static bool expand_shape(struct bm_graph *g, const struct bm_use *use)
{
    const struct shape *a = use->attrs;
    const struct bm_type *x = &use->in[0]->type;
    int start = clamp_axis(a->start, x->rank), end = clamp_axis(a->end, x->rank);
    return (use->out[0] = bm_const_ints(g, (struct bm_ints){MAX(end - start, 0), x->dim + start}));
}

const struct bm_op bm_op_onnx_shape = {
    .onnx = "Shape",
    .doc = "A tensor's dimensions, as a constant.",
    .inputs = 1,
    BM_ATTRS(struct shape, shape_attrs),
    .defaults = &(const struct shape){0, BM_MAX_RANK},
    .expand = expand_shape,
};

static bool expand_size(struct bm_graph *g, const struct bm_use *use)
{
    return (use->out[0] = bm_scalar(g, BM_I64, (double)bm_type_count(&use->in[0]->type)));
}

const struct bm_op bm_op_onnx_size = {
    .onnx = "Size",
    .doc = "A tensor's number of elements, as a constant.",
    .inputs = 1,
    .expand = expand_size,
};
