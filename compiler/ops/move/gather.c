/* gather and scatter: reading and writing whole slices of a tensor, chosen along one axis. */
#include "ops/math/math.h"
#include "ops/move/view.h"

static int axis_of(const struct bm_node *n)
{
    return (int)*(const int64_t *)n->attrs;
}

static bool check_indices(struct bm_graph *g, const struct bm_node *indices, int64_t length)
{
    enum bm_dtype dtype = indices->type.dtype;
    int64_t count = bm_type_count(&indices->type);
    if (bm_dtype_is_float(dtype))
        return BM_FAIL(g, "the indices are %s, but must be integers", bm_dtype_name(dtype));
    if (count && !length)
        return BM_FAIL(g, "the indices refer to an empty axis");
    for (int64_t i = 0; indices->data && i < count; i++) {
        int64_t index = bm_load_int(indices->data, dtype, i);
        if (index < -length || index >= length)
            return BM_FAIL(g, "index %" PRId64 " is out of range for an axis of %" PRId64, index,
                           length);
    }
    return true;
}

/* The type of what n's indices choose from its first input. */
static bool infer_chosen(struct bm_graph *g, const struct bm_node *n, struct bm_type *chosen)
{
    const struct bm_type *x = &n->in[0]->type, *indices = &n->in[1]->type;
    if (!bm_check_plain_axis(g, *(const int64_t *)n->attrs, n->in[0]) ||
        !check_indices(g, n->in[1], x->dim[axis_of(n)]))
        return false;
    int64_t dim[2 * BM_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < x->rank; i++) {
        if (i != axis_of(n))
            dim[rank++] = x->dim[i];
        for (int k = 0; i == axis_of(n) && k < indices->rank; k++)
            dim[rank++] = indices->dim[k];
    }
    *chosen = *x;
    return bm_set_shape(g, chosen, (struct bm_ints){rank, dim});
}

static struct bm_indexed_params indexed_params(const struct bm_node *n)
{
    const struct bm_type *x = &n->in[0]->type, *indices = &n->in[1]->type;
    return (struct bm_indexed_params){
        .outer = (int32_t)bm_type_span(x, 0, axis_of(n)),
        .length = (int32_t)x->dim[axis_of(n)],
        .indices = (int32_t)bm_type_count(indices),
        .inner = (int32_t)bm_type_span(x, axis_of(n) + 1, x->rank),
        .element_bytes = (int32_t)bm_dtype_size(x->dtype),
        .type = x->dtype,
        .index_type = indices->dtype,
    };
}

static bool gather_infer(struct bm_graph *g, struct bm_node *n)
{
    return infer_chosen(g, n, &n->type);
}

static void gather_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_indexed_params p = indexed_params(n);
    BM_CALL(plan, gather, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            bm_ref_of(plan, n->in[1]));
}

static struct bm_node *gather_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                   int input)
{
    struct bm_node *zeros = bm_const_fill(g, n->in[input]->type, 0);
    struct bm_scatter sum = {axis_of(n), BM_MERGE_ADD};
    return input == 0 ? BM_ADD(g, &bm_op_scatter, &sum, zeros, n->in[1], dy) : zeros;
}

const struct bm_op bm_op_gather = {
    .name = "gather",
    .doc = "Picks slices along an axis; an index out of range at run time picks the nearest.",
    .inputs = 2,
    .traits = BM_MOVES_DATA,
    BM_ATTRS(struct bm_along, bm_along_attrs),
    .infer = gather_infer,
    .lower = gather_lower,
    .grad = gather_grad,
    .examples = (const char *const[]){"input x: f32[2,4,9]; i = i64[2,2] {3, -4, 1, 3};"
                                      "output gather(x, i, axis=1)",
                                      "input x: i32[3,5]; input i: i32[7];"
                                      "output gather(x, i, axis=1)",
                                      NULL},
};

struct bm_node *bm_gather(struct bm_graph *g, struct bm_node *x, struct bm_node *indices, int axis)
{
    return BM_ADD(g, &bm_op_gather, &(struct bm_along){axis}, x, indices);
}

static bool expand_gather(struct bm_graph *g, const struct bm_use *use)
{
    int64_t axis = ((const struct bm_along *)use->attrs)->axis;
    return bm_check_axis(g, &axis, use->in[0]->type.rank) &&
           (use->out[0] = bm_gather(g, use->in[0], use->in[1], (int)axis));
}

const struct bm_op bm_op_onnx_gather = {
    .onnx = "Gather",
    .doc = "Picks slices along an axis; an index out of range at run time picks the nearest.",
    .inputs = 2,
    BM_ATTRS(struct bm_along, bm_along_attrs),
    .expand = expand_gather,
};

static const char *const reductions[] = {"none", "add", "mul", "max", "min", NULL};

const struct bm_attr bm_scatter_attrs[] = {
    {BM_ATTR(struct bm_scatter, axis)},
    {BM_CHOICE(struct bm_scatter, reduction, reductions)},
    {0},
};

static bool scatter_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_scatter *a = n->attrs;
    const struct bm_type *updates = &n->in[2]->type;
    struct bm_type chosen;
    if (!infer_chosen(g, n, &chosen))
        return false;
    if (!bm_same_type(updates, &chosen))
        return BM_FAIL(g, "the updates are %s, but must be %s, in the data's number format",
                       bm_type_text(g->ctx, updates), bm_type_text(g->ctx, &chosen));
    if (a->reduction != BM_MERGE_NONE && (chosen.dtype == BM_F16 || chosen.dtype == BM_F64))
        return BM_FAIL(g, "cannot reduce %s; cast it to f32", bm_dtype_name(chosen.dtype));
    return bm_infer_same(g, n);
}

static void scatter_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_indexed_params p = indexed_params(n);
    p.merge = ((const struct bm_scatter *)n->attrs)->reduction;
    if (n->in[0] != n->in[1] && n->in[0] != n->in[2])
        bm_allow_in_place(plan, n, n->in[0]);
    BM_CALL(plan, scatter, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            bm_ref_of(plan, n->in[1]), bm_ref_of(plan, n->in[2]));
}

/* Without a reduction, ONNX requires the indices to be distinct, and so does this. */
static struct bm_node *scatter_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                    int input)
{
    const struct bm_scatter *a = n->attrs;
    if (a->reduction != BM_MERGE_NONE && a->reduction != BM_MERGE_ADD) {
        BM_FAIL(g, "a scatter with the reduction '%s' has no gradient", reductions[a->reduction]);
        return NULL;
    }
    if (input == 1)
        return bm_const_fill(g, n->in[1]->type, 0);
    if (input == 2)
        return bm_gather(g, dy, n->in[1], axis_of(n));
    if (a->reduction == BM_MERGE_ADD)
        return dy;
    return BM_ADD(g, &bm_op_scatter, a, dy, n->in[1], bm_const_fill(g, n->in[2]->type, 0));
}

const struct bm_op bm_op_scatter = {
    .name = "scatter",
    .doc = "Merges updates, in order, into the slices that gather would pick.",
    .inputs = 3,
    BM_ATTRS(struct bm_scatter, bm_scatter_attrs),
    .infer = scatter_infer,
    .lower = scatter_lower,
    .grad = scatter_grad,
    .examples = (const char *const[]){"input x: f32[2,4,3]; input u: f32[2,2,3];"
                                      "i = i64[2] {-1, 0}; output scatter(x, i, u, axis=1)",
                                      "input x: f32[4,9]; input u: f32[3,9]; i = i64[3] {2, 0, 2};"
                                      "output scatter(x, i, u, reduction=\"add\")",
                                      "input x: i32[5]; input i: i64[9]; input u: i32[9];"
                                      "output scatter(x, i, u, reduction=\"max\")",
                                      NULL},
};
