/* Checks of operands, and small rearrangements that formulas need. */
#include "ops/math/algebra.h"

#include "ops/registry.h"

static enum bm_kinds kind_of(enum bm_dtype dtype)
{
    return dtype == BM_BOOL ? BM_BOOLS : bm_dtype_is_float(dtype) ? BM_FLOATS : BM_INTEGERS;
}

bool bm_need_kind(struct bm_graph *g, const struct bm_node *x, enum bm_kinds kinds)
{
    static const char *const wanted[] = {
        [BM_FLOATS] = "f32",
        [BM_INTEGERS] = "integers",
        [BM_BOOLS] = "bool",
        [BM_NUMBERS] = "f32 or integers",
        [BM_BITS] = "integers or bool",
        [BM_ANY_KIND] = "f32, integers or bool",
    };
    enum bm_dtype dtype = x->type.dtype;
    return ((kind_of(dtype) & kinds) && dtype != BM_F16 && dtype != BM_F64) ||
           BM_FAIL(g, "an input is %s, but must be %s", bm_type_text(g->ctx, &x->type),
                   wanted[kinds]);
}

bool bm_need_rank(struct bm_graph *g, const struct bm_node *x, int least)
{
    return x->type.rank >= least ||
           BM_FAIL(g, "an input has shape %s, but needs at least %d dimension%s",
                   bm_shape_text(g->ctx, &x->type), least, least == 1 ? "" : "s");
}

bool bm_need_shape(struct bm_graph *g, const struct bm_node *x, struct bm_ints shape,
                   const char *what)
{
    struct bm_type wanted = {.rank = shape.n};
    for (int i = 0; i < shape.n; i++)
        wanted.dim[i] = shape.v[i];
    return bm_same_shape(&x->type, &wanted) ||
           BM_FAIL(g, "%s has shape %s, but must have %s", what, bm_shape_text(g->ctx, &x->type),
                   bm_shape_text(g->ctx, &wanted));
}

bool bm_need_broadcast_to(struct bm_graph *g, const struct bm_node *x, const struct bm_node *to,
                          const char *what)
{
    if (!x || !to)
        return false;
    int added = to->type.rank - x->type.rank;
    bool fits = added >= 0;
    for (int i = 0; fits && i < x->type.rank; i++)
        fits = x->type.dim[i] == 1 || x->type.dim[i] == to->type.dim[added + i];
    return fits || BM_FAIL(g, "%s has shape %s, which does not broadcast to %s", what,
                           bm_shape_text(g->ctx, &x->type), bm_shape_text(g->ctx, &to->type));
}

bool bm_infer_kind(struct bm_graph *g, struct bm_node *n, enum bm_kinds kinds)
{
    n->type = n->in[0]->type;
    n->type.word = (struct bm_word){0};
    return bm_need_kind(g, n->in[0], kinds);
}

bool bm_infer_along(struct bm_graph *g, struct bm_node *n, enum bm_kinds kinds, int64_t axis)
{
    if (axis < 0)
        return BM_FAIL(g, "axis is %" PRId64 ", but %s counts axes from 0", axis, n->op->name);
    return bm_infer_kind(g, n, kinds) && bm_check_axis(g, &axis, n->type.rank);
}

struct bm_node *bm_place_at(struct bm_graph *g, struct bm_node *x, int axis, int rank)
{
    if (!x || x->type.rank == rank)
        return x;
    assert(axis >= 0 && axis + x->type.rank <= rank && rank <= BM_MAX_RANK);
    int64_t dim[BM_MAX_RANK];
    for (int i = 0; i < rank; i++)
        dim[i] = i >= axis && i < axis + x->type.rank ? x->type.dim[i - axis] : 1;
    return bm_reshape(g, x, (struct bm_ints){rank, dim});
}

struct bm_node *bm_as_scalar(struct bm_graph *g, struct bm_node *x, const char *what)
{
    if (bm_type_count(&x->type) == 1)
        return bm_drop_axes(g, x, bm_axis_range(g, 0, x->type.rank));
    BM_FAIL(g, "%s has shape %s, but must be one number", what, bm_shape_text(g->ctx, &x->type));
    return NULL;
}

static struct bm_type all_ones(enum bm_dtype dtype, int rank)
{
    struct bm_type type = {.dtype = dtype, .rank = rank};
    for (int i = 0; i < rank; i++)
        type.dim[i] = 1;
    return type;
}

struct bm_node *bm_number_like(struct bm_graph *g, const struct bm_node *x, double value)
{
    return x ? bm_const_fill(g, all_ones(x->type.dtype, x->type.rank), value) : NULL;
}

struct bm_node *bm_iota(struct bm_graph *g, int64_t count, int axis, int rank)
{
    struct bm_type type = all_ones(BM_I64, rank);
    type.dim[axis] = count;
    if (!bm_type_check(g->ctx, &g->loc, &type))
        return NULL;
    int64_t *values = BM_NEW(g->ctx, int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        values[i] = i;
    return bm_const(g, type, values);
}

struct bm_ints bm_axis_range(struct bm_graph *g, int from, int to)
{
    int64_t *axes = BM_NEW(g->ctx, int64_t, BM_MAX_RANK);
    for (int i = from; i < to; i++)
        axes[i - from] = i;
    return (struct bm_ints){MAX(to - from, 0), axes};
}

struct bm_ints bm_other_axes(struct bm_graph *g, int rank, int axis)
{
    int64_t *axes = BM_NEW(g->ctx, int64_t, BM_MAX_RANK);
    for (int i = 0; i < rank - 1; i++)
        axes[i] = i + (i >= axis);
    return (struct bm_ints){rank - 1, axes};
}

bool bm_check_axes(struct bm_graph *g, struct bm_ints *axes, int rank)
{
    bool listed[BM_MAX_RANK] = {0};
    for (int i = 0; i < axes->n; i++) {
        int64_t axis = axes->v[i];
        if (!bm_check_axis(g, &axis, rank))
            return false;
        listed[axis] = true;
    }
    int64_t *sorted = BM_NEW(g->ctx, int64_t, BM_MAX_RANK);
    *axes = (struct bm_ints){0, sorted};
    for (int i = 0; i < rank; i++)
        if (listed[i])
            sorted[axes->n++] = i;
    return true;
}

struct bm_node *bm_drop_axes(struct bm_graph *g, struct bm_node *x, struct bm_ints axes)
{
    if (!x)
        return NULL;
    int64_t dim[BM_MAX_RANK];
    int kept = 0;
    for (int i = 0; i < x->type.rank; i++)
        if (i - kept == axes.n || axes.v[i - kept] != i)
            dim[kept++] = x->type.dim[i];
    return bm_reshape(g, x, (struct bm_ints){kept, dim});
}

bool bm_read_int(struct bm_graph *g, struct bm_node *x, const char *what, int64_t *value)
{
    struct bm_ints list;
    if (!bm_read_ints(g, bm_as_scalar(g, x, what), what, &list))
        return false;
    *value = list.v[0];
    return true;
}

struct bm_node *bm_unit_length(struct bm_graph *g, struct bm_node *x, int axis, double p)
{
    struct bm_node *terms = p == 1 ? bm_unary(g, &bm_op_abs, x) : p == 2 ? square(g, x) : x;
    struct bm_node *length =
        bm_reduce(g, isinf(p) ? &bm_op_reduce_max : &bm_op_reduce_sum, terms, BM_INTS(axis));
    if (p == 2)
        length = bm_unary(g, &bm_op_sqrt, length);
    struct bm_node *is_zero = bm_binary_scalar(g, &bm_op_equal, length, 0);
    return divide(g, x, bm_where(g, is_zero, bm_number_like(g, x, 1), length));
}

struct bm_node *bm_softmax_rows(struct bm_graph *g, const struct bm_use *use, int64_t *axis)
{
    struct bm_type merged = use->in[0]->type;
    if (*axis == BM_UNSET)
        *axis = use->opset < 13 && merged.rank > 1 ? 1 : -1;
    if (!bm_check_axis(g, axis, merged.rank))
        return NULL;
    if (use->opset < 13) {
        merged.dim[*axis] = bm_type_span(&merged, (int)*axis, merged.rank);
        merged.rank = (int)*axis + 1;
    }
    return bm_reshape(g, use->in[0], (struct bm_ints){merged.rank, merged.dim});
}

struct bm_node *bm_pick(struct bm_graph *g, struct bm_node *x, struct bm_node *indices, int axis)
{
    if (!x || !indices)
        return NULL;
    struct bm_node *y = NULL;
    struct bm_use use = {bm_op_for_onnx(NULL, "GatherElements"),
                         BM_NEWEST_OPSET,
                         &(struct bm_along){axis},
                         2,
                         1,
                         (struct bm_node *[]){x, indices},
                         &y};
    return bm_apply(g, &use) ? y : NULL;
}
