/* ONNX operators that cut or extend a tensor along its axes. */
#include "ops/math/math.h"
#include "ops/move/view.h"

struct slice {
    struct bm_ints starts, ends, axes;
};
static const struct bm_attr slice_attrs[] = {
    {BM_ATTR(struct slice, starts)},
    {BM_ATTR(struct slice, ends)},
    {BM_ATTR(struct slice, axes)},
    {0},
};

/* A position that may count from the end, brought between `min` and `max`. */
static int64_t clamp_position(int64_t position, int64_t length, int64_t min, int64_t max)
{
    position += position < 0 ? length : 0;
    return MIN(MAX(position, min), max);
}

static bool expand_slice(struct bm_graph *g, const struct bm_use *use)
{
    struct slice a = *(const struct slice *)use->attrs;
    struct bm_ints steps = {0};
    struct bm_type y = use->in[0]->type;
    if (!bm_override_ints(g, use, 1, "'starts'", &a.starts) ||
        !bm_override_ints(g, use, 2, "'ends'", &a.ends) ||
        !bm_override_ints(g, use, 3, "'axes'", &a.axes) ||
        !bm_override_ints(g, use, 4, "'steps'", &steps))
        return false;
    if (!a.starts.v)
        return BM_FAIL(g, "'starts' is missing");
    if (!bm_resolve_axes(g, &a.axes, a.axes.v ? y.rank : MIN(a.starts.n, y.rank)) ||
        !bm_check_length(g, a.starts, a.axes.n, "'starts'") ||
        !bm_check_length(g, a.ends, a.axes.n, "'ends'") ||
        (steps.v && !bm_check_length(g, steps, a.axes.n, "'steps'")))
        return false;
    int64_t start[BM_MAX_RANK] = {0}, step[BM_MAX_RANK];
    for (int i = 0; i < BM_MAX_RANK; i++)
        step[i] = 1;
    for (int i = 0; i < a.axes.n; i++) {
        int64_t axis = a.axes.v[i], length = y.dim[axis];
        int64_t by = steps.v ? CLAMP(steps.v[i], -BM_MAX_ELEMENTS, BM_MAX_ELEMENTS) : 1;
        if (by == 0)
            return BM_FAIL(g, "the step along axis %" PRId64 " is 0", axis);
        int backwards = by < 0;
        int64_t from = clamp_position(a.starts.v[i], length, 0, length - backwards);
        int64_t to = clamp_position(a.ends.v[i], length, -backwards, length - backwards);
        y.dim[axis] = MAX((to - from + by + (backwards ? 1 : -1)) / by, 0);
        start[axis] = y.dim[axis] ? from : 0;
        step[axis] = y.dim[axis] > 1 ? by : 1;
    }
    struct bm_slice attrs = {{y.rank, start}, {y.rank, step}, bm_dims(&y)};
    return (use->out[0] = BM_ADD(g, &bm_op_slice, &attrs, use->in[0]));
}

const struct bm_op bm_op_onnx_slice = {
    .onnx = "Slice",
    .doc = "Takes evenly spaced elements between constant bounds.",
    .inputs = 1,
    .max_inputs = 5,
    BM_ATTRS(struct slice, slice_attrs),
    .expand = expand_slice,
};

struct split {
    int64_t axis, num_outputs;
    struct bm_ints split;
};
static const struct bm_attr split_attrs[] = {
    {BM_ATTR(struct split, axis)},
    {BM_ATTR(struct split, num_outputs)},
    {BM_ATTR(struct split, split)},
    {0},
};

static bool expand_split(struct bm_graph *g, const struct bm_use *use)
{
    struct split a = *(const struct split *)use->attrs;
    struct bm_node *x = use->in[0];
    if (!bm_check_axis(g, &a.axis, x->type.rank) ||
        !bm_override_ints(g, use, 1, "'split'", &a.split))
        return false;
    int64_t length = x->type.dim[a.axis], start = 0;
    if (a.num_outputs && a.num_outputs != use->n_out)
        return BM_FAIL(g, "'num_outputs' is %" PRId64 ", but it has %d", a.num_outputs, use->n_out);
    if (a.split.n && (!bm_check_length(g, a.split, use->n_out, "'split'") ||
                      !bm_check_range(g, a.split, 0, length, "'split'")))
        return false;
    if (!a.split.n && use->opset < 18 && length % use->n_out)
        return BM_FAIL(g, "cannot split %" PRId64 " into %d equal parts", length, use->n_out);
    int64_t share = (length + use->n_out - 1) / use->n_out;
    for (int i = 0; i < use->n_out; i++) {
        int64_t count = a.split.n ? a.split.v[i] : MIN(share, length - start);
        if (!(use->out[i] = bm_slice_axis(g, x, (int)a.axis, start, count)))
            return false;
        start += count;
    }
    return start == length ||
           BM_FAIL(g, "'split' adds up to %" PRId64 ", but the axis has %" PRId64, start, length);
}

const struct bm_op bm_op_onnx_split = {
    .onnx = "Split",
    .doc = "Cuts a tensor into parts along an axis.",
    .inputs = 1,
    .max_inputs = 2,
    .max_outputs = BM_VARIADIC,
    BM_ATTRS(struct split, split_attrs),
    .expand = expand_split,
};

enum pad_mode { CONSTANT, REFLECT, EDGE, WRAP };
static const char *const pad_modes[] = {"constant", "reflect", "edge", "wrap", NULL};

struct pad {
    enum pad_mode mode;
    struct bm_ints pads;
    float value;
};
static const struct bm_attr pad_attrs[] = {
    {BM_CHOICE(struct pad, mode, pad_modes)},
    {BM_ATTR(struct pad, pads)},
    {BM_ATTR(struct pad, value)},
    {0},
};

/* The element that stands at `position`, which may be outside 0 to length - 1. */
static int64_t source_of(enum pad_mode mode, int64_t position, int64_t length)
{
    if (mode == EDGE || length <= 1)
        return MAX(MIN(position, length - 1), 0);
    int64_t period = mode == WRAP ? length : 2 * (length - 1);
    position = (position % period + period) % period;
    return position < length ? position : period - position;
}

static struct bm_node *pad_with_copies(struct bm_graph *g, struct bm_node *x, enum pad_mode mode,
                                       struct bm_pad amounts)
{
    for (int axis = 0; x && axis < amounts.before.n; axis++) {
        int64_t length = x->type.dim[axis], before = amounts.before.v[axis];
        struct bm_type list = BM_TYPE(BM_I32, before + length + amounts.after.v[axis]);
        if (list.dim[0] == length)
            continue;
        if (!bm_type_check(g->ctx, &g->loc, &list))
            return NULL;
        int32_t *index = BM_NEW(g->ctx, int32_t, (size_t)list.dim[0]);
        for (int64_t i = 0; i < list.dim[0]; i++)
            index[i] = (int32_t)source_of(mode, i - before, length);
        x = bm_gather(g, x, bm_const(g, list, index), axis);
    }
    return x;
}

/* `pads` holds the amounts before each of `axes`, then those after. A negative amount crops, and
 * does so before any padding is copied from the tensor. */
static struct bm_node *crop_and_pad(struct bm_graph *g, struct bm_node *x, struct bm_node *value,
                                    enum pad_mode mode, struct bm_ints axes, const int64_t *pads)
{
    int64_t before[BM_MAX_RANK] = {0}, after[BM_MAX_RANK] = {0};
    struct bm_pad amounts = {.before = {x->type.rank, before}, .after = {x->type.rank, after}};
    for (int i = 0; x && i < axes.n; i++) {
        int axis = (int)axes.v[i];
        int64_t first = pads[i], last = pads[axes.n + i];
        int64_t kept = x->type.dim[axis] + MIN(first, 0) + MIN(last, 0);
        before[axis] = MAX(first, 0);
        after[axis] = MAX(last, 0);
        *(first > 0 ? &before[axis] : &after[axis]) += MIN(kept, 0);
        if (before[axis] < 0 || after[axis] < 0) {
            BM_FAIL(g, "the pads remove more than all of axis %d", axis);
            return NULL;
        }
        x = bm_slice_axis(g, x, axis, MAX(-first, 0), MAX(kept, 0));
    }
    return mode == CONSTANT ? bm_pad(g, x, value, amounts) : pad_with_copies(g, x, mode, amounts);
}

static bool expand_pad(struct bm_graph *g, const struct bm_use *use)
{
    struct pad a = *(const struct pad *)use->attrs;
    struct bm_node *x = use->in[0];
    struct bm_ints axes = {0};
    if (!bm_override_ints(g, use, 1, "'pads'", &a.pads) ||
        !bm_override_ints(g, use, 3, "'axes'", &axes) || !bm_resolve_axes(g, &axes, x->type.rank) ||
        !bm_check_length(g, a.pads, 2 * axes.n, "'pads'") ||
        !bm_check_range(g, a.pads, -BM_MAX_ELEMENTS, BM_MAX_ELEMENTS, "'pads'"))
        return false;
    struct bm_node *value = use->in[2] && bm_type_count(&use->in[2]->type)
                                ? use->in[2]
                                : bm_scalar(g, x->type.dtype, a.value);
    return (use->out[0] = crop_and_pad(g, x, value, a.mode, axes, a.pads.v));
}

const struct bm_op bm_op_onnx_pad = {
    .onnx = "Pad",
    .doc = "Pads or crops by constant amounts, in any mode.",
    .inputs = 1,
    .max_inputs = 4,
    BM_ATTRS(struct pad, pad_attrs),
    .expand = expand_pad,
};

static const struct bm_attr crop_attrs[] = {{BM_ATTR(struct bm_reduce, axes)}, {0}};

static bool expand_center_crop_pad(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *x = use->in[0];
    struct bm_ints axes = ((const struct bm_reduce *)use->attrs)->axes, shape;
    if (!bm_read_ints(g, use->in[1], "the shape", &shape) ||
        !bm_resolve_axes(g, &axes, x->type.rank) ||
        !bm_check_length(g, shape, axes.n, "the shape") ||
        !bm_check_range(g, shape, 0, BM_MAX_ELEMENTS, "the shape"))
        return false;
    int64_t pads[2 * BM_MAX_RANK] = {0};
    for (int i = 0; i < axes.n; i++) {
        int64_t change = shape.v[i] - x->type.dim[axes.v[i]];
        pads[i] = change / 2;
        pads[axes.n + i] = change - change / 2;
    }
    return (use->out[0] = crop_and_pad(g, x, bm_scalar(g, x->type.dtype, 0), CONSTANT, axes, pads));
}

const struct bm_op bm_op_onnx_center_crop_pad = {
    .onnx = "CenterCropPad",
    .doc = "Crops, or pads with zeros, about the centre to a constant shape.",
    .inputs = 2,
    BM_ATTRS(struct bm_reduce, crop_attrs),
    .expand = expand_center_crop_pad,
};
