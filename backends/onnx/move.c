/* Writing the primitives that move data. */
#include "ops/move/move.h"

#include "backends/onnx/exporter.h"

/* n is its input with the axes permuted, so the same written tensor serves for both. */
static void relabel(struct bm_exporter *e, const struct bm_node *n, const int64_t *perm)
{
    struct bm_onnx_layout from = bm_onnx_layout_of(e, n->in[0]);
    struct bm_onnx_layout layout = {.rank = from.rank};
    for (int axis = 0; axis < from.rank; axis++)
        layout.axis[bm_onnx_position(&from, perm[axis])] = axis;
    bm_onnx_put(e, n, bm_onnx_get(e, n->in[0], from), layout);
}

/* Words stay in the IR's layout, so that an integer model reads back node for node. */
static bool may_relabel(const struct bm_node *n)
{
    return !n->type.word.bits;
}

static void write_transpose(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_transpose *a = n->attrs;
    if (may_relabel(n))
        relabel(e, n, a->perm.v);
    else
        bm_onnx_put(e, n, bm_onnx_transpose(&e->w, bm_onnx_get_plain(e, n->in[0]), a->perm),
                    bm_onnx_plain(n->type.rank));
}

/* Whether a reshape only moves axes of size 1; if so, the transpose that it is. */
static bool reshape_as_perm(const struct bm_type *from, const struct bm_type *to, int64_t *perm)
{
    int next[2] = {0}; /* of from's axes: the next longer one, and the next of size 1 */
    if (from->rank != to->rank)
        return false;
    for (int i = 0; i < to->rank; i++) {
        bool is_unit = to->dim[i] == 1;
        int *axis = &next[is_unit];
        while (*axis < from->rank && (from->dim[*axis] == 1) != is_unit)
            ++*axis;
        if (*axis == from->rank || from->dim[*axis] != to->dim[i])
            return false;
        perm[i] = (*axis)++;
    }
    return true;
}

static void write_reshape(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_node *x = n->in[0];
    int64_t perm[BM_MAX_RANK] = {0};
    if (may_relabel(n) && reshape_as_perm(&x->type, &n->type, perm)) {
        relabel(e, n, perm);
        return;
    }
    struct bm_onnx_layout from = bm_onnx_layout_of(e, x);
    if (!bm_transpose_is_view(&x->type, (struct bm_ints){from.rank, from.axis}))
        from = bm_onnx_plain(from.rank);
    bm_onnx_put(e, n, bm_onnx_reshape(&e->w, bm_onnx_get(e, x, from), bm_shape(n)),
                bm_onnx_plain(n->type.rank));
}

static const char *arranged_list(struct bm_exporter *e, const struct bm_onnx_layout *layout,
                                 struct bm_ints by_axis)
{
    return bm_onnx_list(&e->w, bm_onnx_arranged(e->w.ctx, layout, by_axis));
}

static void write_broadcast(struct bm_exporter *e, const struct bm_node *n)
{
    struct bm_onnx_layout layout = bm_onnx_common_layout(e, n);
    const char *x = bm_onnx_get(e, n->in[0], layout);
    bm_onnx_put(e, n, BM_EMIT(&e->w, "Expand", x, arranged_list(e, &layout, bm_shape(n))), layout);
}

static void write_slice(struct bm_exporter *e, const struct bm_node *n)
{
    enum { START, END, AXIS, STEP, LISTS };
    const struct bm_slice *a = n->attrs;
    struct bm_onnx_layout layout = bm_onnx_common_layout(e, n);
    int64_t lists[LISTS][BM_MAX_RANK] = {0};
    int count = 0;
    for (int axis = 0; axis < layout.rank; axis++) {
        int64_t size = n->type.dim[axis];
        int64_t start = size ? a->start.v[axis] : 0;
        int64_t step = size > 1 ? a->step.v[axis] : 1;
        if (size == n->in[0]->type.dim[axis] && step == 1)
            continue;
        /* A negative end would count from the other side. */
        lists[START][count] = start;
        lists[END][count] = start + size * step < 0 ? INT64_MIN : start + size * step;
        lists[AXIS][count] = bm_onnx_position(&layout, axis);
        lists[STEP][count++] = step;
    }
    const char *in[1 + LISTS] = {bm_onnx_get(e, n->in[0], layout)};
    for (int i = 0; count && i < LISTS; i++)
        in[1 + i] = bm_onnx_list(&e->w, (struct bm_ints){count, lists[i]});
    bm_onnx_put(e, n, count ? bm_onnx_add(&e->w, "Slice", 1 + LISTS, in) : in[0], layout);
}

static const char *padded(struct bm_onnx_writer *w, const char *x, const char *value,
                          struct bm_ints before, struct bm_ints after)
{
    return BM_EMIT(w, "Pad", x, bm_onnx_list(w, bm_onnx_joined(w->ctx, before, after)), value);
}

/* Puts `gap` values between neighbours along one axis of x, and updates its shape. */
static const char *spread(struct bm_onnx_writer *w, const char *x, const char *value,
                          struct bm_type *type, int axis, int64_t gap)
{
    int64_t size = type->dim[axis];
    x = bm_onnx_reshape(
        w, x,
        BM_INTS(bm_type_span(type, 0, axis + 1), 1, bm_type_span(type, axis + 1, type->rank)));
    x = padded(w, x, value, BM_INTS(0, 0, 0), BM_INTS(0, gap, 0));
    type->dim[axis] = size * (gap + 1);
    x = bm_onnx_reshape(w, x, (struct bm_ints){type->rank, type->dim});
    type->dim[axis] -= gap;
    const char *start = bm_onnx_list(w, BM_INTS(0));
    const char *end = bm_onnx_list(w, BM_INTS(type->dim[axis]));
    return BM_EMIT(w, "Slice", x, start, end, bm_onnx_list(w, BM_INTS(axis)));
}

static void write_pad(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_pad *a = n->attrs;
    struct bm_ctx *ctx = e->w.ctx;
    struct bm_onnx_layout layout = bm_onnx_layout_of(e, n->in[0]);
    const char *x = bm_onnx_get(e, n->in[0], layout);
    const char *value = bm_onnx_get_plain(e, n->in[1]);
    struct bm_ints between = bm_onnx_arranged(ctx, &layout, a->between);
    struct bm_type type = n->in[0]->type;
    for (int i = 0; i < layout.rank; i++)
        type.dim[i] = n->in[0]->type.dim[layout.axis[i]];
    for (int i = 0; i < layout.rank; i++)
        if (between.v[i] && type.dim[i] > 1)
            x = spread(&e->w, x, value, &type, i, between.v[i]);
    if (bm_any_nonzero(a->before) || bm_any_nonzero(a->after))
        x = padded(&e->w, x, value, bm_onnx_arranged(ctx, &layout, a->before),
                   bm_onnx_arranged(ctx, &layout, a->after));
    bm_onnx_put(e, n, x, layout);
}

static void write_concat(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_along *a = n->attrs;
    struct bm_onnx_layout layout = bm_onnx_common_layout(e, n);
    bm_onnx_put(e, n, bm_onnx_add(&e->w, "Concat", n->n_in, bm_onnx_get_inputs(e, n, layout)),
                layout);
    bm_onnx_set_int(&e->w, "axis", bm_onnx_position(&layout, a->axis));
}

static const char *indices_of(struct bm_exporter *e, const struct bm_node *indices)
{
    const char *name = bm_onnx_get_plain(e, indices);
    enum bm_dtype dtype = indices->type.dtype;
    return dtype == BM_I32 || dtype == BM_I64 ? name : bm_onnx_cast(&e->w, name, BM_I64);
}

static void write_gather(struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_along *a = n->attrs;
    bool keeps_rank = n->in[1]->type.rank == 1;
    struct bm_onnx_layout layout =
        keeps_rank ? bm_onnx_layout_of(e, n->in[0]) : bm_onnx_plain(n->in[0]->type.rank);
    const char *x = bm_onnx_get(e, n->in[0], layout);
    const char *y =
        bm_onnx_gather(&e->w, x, indices_of(e, n->in[1]), (int)bm_onnx_position(&layout, a->axis));
    bm_onnx_put(e, n, y, keeps_rank ? layout : bm_onnx_plain(n->type.rank));
}

/* As ScatterElements along the middle of [outer, length, inner]. */
static void write_scatter(struct bm_exporter *e, const struct bm_node *n)
{
    static const char *const reductions[] = {
        [BM_MERGE_NONE] = "none", [BM_MERGE_ADD] = "add", [BM_MERGE_MUL] = "mul",
        [BM_MERGE_MAX] = "max",   [BM_MERGE_MIN] = "min",
    };
    const struct bm_scatter *a = n->attrs;
    struct bm_onnx_writer *w = &e->w;
    int axis = (int)a->axis;
    int64_t outer = bm_type_span(&n->type, 0, axis);
    int64_t inner = bm_type_span(&n->type, axis + 1, n->type.rank);
    int64_t count = bm_type_count(&n->in[1]->type);
    const char *x = bm_onnx_reshape(w, bm_onnx_get_plain(e, n->in[0]),
                                    BM_INTS(outer, n->type.dim[axis], inner));
    const char *indices = bm_onnx_reshape(w, indices_of(e, n->in[1]), BM_INTS(1, count, 1));
    indices = BM_EMIT(w, "Expand", indices, bm_onnx_list(w, BM_INTS(outer, count, inner)));
    const char *updates =
        bm_onnx_reshape(w, bm_onnx_get_plain(e, n->in[2]), BM_INTS(outer, count, inner));
    const char *y = BM_EMIT(w, "ScatterElements", x, indices, updates);
    bm_onnx_set_int(w, "axis", 1);
    bm_onnx_set(w, "reduction",
                (struct bm_value){BM_ATTR_STRING, .string = reductions[a->reduction]});
    bm_onnx_put(e, n, bm_onnx_reshape(w, y, bm_shape(n)), bm_onnx_plain(n->type.rank));
}

const struct bm_onnx_rule bm_onnx_move_rules[] = {
    {&bm_op_transpose, write_transpose},
    {&bm_op_reshape, write_reshape},
    {&bm_op_broadcast, write_broadcast},
    {&bm_op_slice, write_slice},
    {&bm_op_pad, write_pad},
    {&bm_op_concat, write_concat},
    {&bm_op_gather, write_gather},
    {&bm_op_scatter, write_scatter},
    {0},
};
