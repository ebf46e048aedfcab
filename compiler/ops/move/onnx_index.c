/* ONNX's other gathers and scatters. Each works out offsets into the flattened data, for one gather
 * or scatter. An index becomes a position by being looked up in the list 0, 1, 2..., which counts
 * negative ones from the end and keeps all in range. */
#include "ops/math/math.h"
#include "ops/move/view.h"

/* offsets * (the length of x's axis) + the position that `index` names along it. */
static struct bm_node *descend(struct bm_graph *g, struct bm_node *offsets, const struct bm_type *x,
                               int axis, struct bm_node *index)
{
    struct bm_node *position =
        bm_gather(g, bm_axis_positions(g, &BM_TYPE(BM_I64, x->dim[axis]), 0), index, 0);
    if (axis == 0)
        return position;
    offsets = bm_binary_scalar(g, &bm_op_mul, offsets, (double)x->dim[axis]);
    return bm_binary(g, &bm_op_add, offsets, position);
}

/* Where each index points, if its other coordinates are its own. */
static struct bm_node *element_offsets(struct bm_graph *g, const struct bm_type *x,
                                       struct bm_node *indices, int64_t axis)
{
    if (!indices || !bm_check_axis(g, &axis, x->rank))
        return NULL;
    if (indices->type.rank != x->rank) {
        BM_FAIL(g, "the indices have %d dimensions, but the data has %d", indices->type.rank,
                x->rank);
        return NULL;
    }
    struct bm_node *offsets = NULL;
    for (int i = 0; i < x->rank; i++)
        offsets = descend(g, offsets, x, i,
                          i == axis ? indices : bm_axis_positions(g, &indices->type, i));
    return offsets;
}

/* x as a list of the slices that its first `depth` axes choose between. */
static struct bm_node *as_slices(struct bm_graph *g, struct bm_node *x, int depth)
{
    int64_t dim[BM_MAX_RANK + 1] = {bm_type_span(&x->type, 0, depth)};
    for (int i = depth; i < x->type.rank; i++)
        dim[1 + i - depth] = x->type.dim[i];
    return bm_reshape(g, x, (struct bm_ints){1 + x->type.rank - depth, dim});
}

/* Where each tuple along the indices' last axis points, among slices `*depth` axes deep. */
static struct bm_node *tuple_offsets(struct bm_graph *g, const struct bm_type *x,
                                     struct bm_node *indices, int64_t batch_dims, int *depth)
{
    struct bm_type list = indices->type;
    int64_t width = list.rank ? list.dim[--list.rank] : 0;
    if (batch_dims < 0 || batch_dims > list.rank || width < 1 || batch_dims + width > x->rank) {
        BM_FAIL(g, "indices of shape %s, with %" PRId64 " batch dimensions, do not fit data of %s",
                bm_shape_text(g->ctx, &indices->type), batch_dims, bm_shape_text(g->ctx, x));
        return NULL;
    }
    *depth = (int)(batch_dims + width);
    struct bm_node *offsets = NULL;
    for (int i = 0; i < *depth; i++) {
        struct bm_node *index =
            i < batch_dims ? bm_axis_positions(g, &list, i)
                           : bm_reshape(g, bm_slice_axis(g, indices, list.rank, i - batch_dims, 1),
                                        bm_dims(&list));
        offsets = descend(g, offsets, x, i, index);
    }
    return offsets;
}

static struct bm_node *gather_at(struct bm_graph *g, struct bm_node *x, int depth,
                                 struct bm_node *offsets)
{
    return offsets ? bm_gather(g, as_slices(g, x, depth), offsets, 0) : NULL;
}

static bool scatter_at(struct bm_graph *g, const struct bm_use *use, int depth,
                       struct bm_node *offsets)
{
    struct bm_scatter attrs = {0, ((const struct bm_scatter *)use->attrs)->reduction};
    struct bm_node *x = use->in[0];
    struct bm_node *y =
        BM_ADD(g, &bm_op_scatter, &attrs, as_slices(g, x, depth), offsets, use->in[2]);
    return (use->out[0] = bm_reshape(g, y, bm_shape(x)));
}

static bool expand_gather_elements(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *x = use->in[0];
    int64_t axis = ((const struct bm_along *)use->attrs)->axis;
    return (use->out[0] =
                gather_at(g, x, x->type.rank, element_offsets(g, &x->type, use->in[1], axis)));
}

const struct bm_op bm_op_onnx_gather_elements = {
    .onnx = "GatherElements",
    .doc = "Picks one element for each index, along an axis.",
    .inputs = 2,
    BM_ATTRS(struct bm_along, bm_along_attrs),
    .expand = expand_gather_elements,
};

static bool expand_scatter_elements(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_type *x = &use->in[0]->type;
    int64_t axis = ((const struct bm_scatter *)use->attrs)->axis;
    return scatter_at(g, use, x->rank, element_offsets(g, x, use->in[1], axis));
}

const struct bm_op bm_op_onnx_scatter_elements = {
    .onnx = "ScatterElements",
    .doc = "Updates one element for each index, along an axis, with any reduction.",
    .inputs = 3,
    BM_ATTRS(struct bm_scatter, bm_scatter_attrs),
    .expand = expand_scatter_elements,
};

const struct bm_op bm_op_onnx_scatter = {
    .onnx = "Scatter",
    .doc = "The old name of ScatterElements.",
    .inputs = 3,
    BM_ATTRS(struct bm_scatter, bm_along_attrs),
    .expand = expand_scatter_elements,
};

static const struct bm_attr gather_nd_attrs[] = {
    {BM_ATTR_AS("batch_dims", struct bm_along, axis)},
    {0},
};

static bool expand_gather_nd(struct bm_graph *g, const struct bm_use *use)
{
    int64_t batch_dims = ((const struct bm_along *)use->attrs)->axis;
    int depth = 0;
    struct bm_node *offsets = tuple_offsets(g, &use->in[0]->type, use->in[1], batch_dims, &depth);
    return (use->out[0] = gather_at(g, use->in[0], depth, offsets));
}

const struct bm_op bm_op_onnx_gather_nd = {
    .onnx = "GatherND",
    .doc = "Picks one slice for each tuple of indices.",
    .inputs = 2,
    BM_ATTRS(struct bm_along, gather_nd_attrs),
    .expand = expand_gather_nd,
};

static bool expand_scatter_nd(struct bm_graph *g, const struct bm_use *use)
{
    int depth = 0;
    struct bm_node *offsets = tuple_offsets(g, &use->in[0]->type, use->in[1], 0, &depth);
    return scatter_at(g, use, depth, offsets);
}

const struct bm_op bm_op_onnx_scatter_nd = {
    .onnx = "ScatterND",
    .doc = "Updates one slice for each tuple of indices, with any reduction.",
    .inputs = 3,
    BM_ATTRS(struct bm_scatter, bm_scatter_attrs + 1), /* all but the axis */
    .expand = expand_scatter_nd,
};

static bool expand_compress(struct bm_graph *g, const struct bm_use *use)
{
    int64_t axis = ((const struct bm_along *)use->attrs)->axis;
    struct bm_node *x = use->in[0];
    struct bm_ints condition;
    if (axis == BM_UNSET) {
        x = as_slices(g, x, x->type.rank);
        axis = 0;
    }
    if (!x || !bm_check_axis(g, &axis, x->type.rank) ||
        !bm_read_ints(g, use->in[1], "the condition", &condition))
        return false;
    int64_t *kept = BM_NEW(g->ctx, int64_t, (size_t)condition.n);
    int count = 0;
    for (int i = 0; i < condition.n; i++)
        if (condition.v[i])
            kept[count++] = i;
    return (use->out[0] = bm_gather(g, x, bm_const(g, BM_TYPE(BM_I64, count), kept), (int)axis));
}

const struct bm_op bm_op_onnx_compress = {
    .onnx = "Compress",
    .doc = "Keeps the slices that a constant condition selects.",
    .inputs = 2,
    BM_ATTRS(struct bm_along, bm_along_attrs),
    .defaults = &(const struct bm_along){BM_UNSET},
    .expand = expand_compress,
};

struct sequences {
    int64_t batch_axis, time_axis;
};
static const struct bm_attr sequence_attrs[] = {
    {BM_ATTR(struct sequences, batch_axis)},
    {BM_ATTR(struct sequences, time_axis)},
    {0},
};

static bool expand_reverse_sequence(struct bm_graph *g, const struct bm_use *use)
{
    const struct sequences *a = use->attrs;
    struct bm_node *x = use->in[0];
    if (x->type.rank < 2 || (uint64_t)a->time_axis > 1 || a->batch_axis != 1 - a->time_axis)
        return BM_FAIL(g, "the batch and time axes must be the input's first two");
    struct bm_type grid = BM_TYPE(BM_I64, x->type.dim[0], x->type.dim[1]), per_sequence = grid;
    per_sequence.dim[a->time_axis] = 1;
    struct bm_node *length = bm_reshape(g, use->in[1], bm_dims(&per_sequence));
    struct bm_node *time = bm_axis_positions(g, &grid, (int)a->time_axis);
    struct bm_node *mirrored =
        bm_binary(g, &bm_op_sub, bm_binary_scalar(g, &bm_op_sub, length, 1), time);
    struct bm_node *source = bm_where(g, bm_binary(g, &bm_op_less, time, length), mirrored, time);
    return (use->out[0] = gather_at(g, x, 2, element_offsets(g, &grid, source, a->time_axis)));
}

const struct bm_op bm_op_onnx_reverse_sequence = {
    .onnx = "ReverseSequence",
    .doc = "Reverses the start of each sequence in a batch.",
    .inputs = 2,
    BM_ATTRS(struct sequences, sequence_attrs),
    .defaults = &(const struct sequences){1, 0},
    .expand = expand_reverse_sequence,
};
