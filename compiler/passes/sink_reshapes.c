/* op(reshape(x), c) -> reshape(op(x, reshape(c))), for an elementwise op, or one along an axis that
 * the reshape leaves whole.
 *
 * Exact: a reshape keeps the elements in their order. This brings a bias, a batch norm or a ReLU up
 * to its layer, and leaves the reshape next to the one that undoes it. */
#include "ops/integer/integer.h"
#include "ops/move/move.h"
#include "passes/axes.h"
#include "passes/passes.h"

/* The shape in which `operand`, which broadcasts to the reshape's result, does the same to its
 * input. False if an axis of that input would be broadcast in part. */
static bool shape_before(const struct bm_node *reshape, const struct bm_type *operand,
                         struct bm_type *shape)
{
    const struct bm_type *x = &reshape->in[0]->type;
    *shape = *x;
    if (bm_same_shape(operand, &reshape->type))
        return true;
    struct bm_factors f = {0};
    if (bm_type_count(operand) != 1 && !bm_factorise(x, &reshape->type, &f))
        return false;
    for (int i = 0; i < x->rank; i++)
        shape->dim[i] = 1;
    for (int k = 0; k < f.n; k++)
        if (operand->dim[f.after[k]] != 1)
            shape->dim[f.before[k]] *= f.size[k];
    for (int i = 0; i < x->rank; i++)
        if (shape->dim[i] != 1 && shape->dim[i] != x->dim[i])
            return false;
    return true;
}

static struct bm_node *elementwise_before(struct bm_graph *g, const struct bm_node *n)
{
    const struct bm_node *reshape = NULL;
    for (int i = 0; i < n->n_in; i++) {
        const struct bm_node *x = n->in[i];
        if (x->data)
            continue;
        if (x->op != &bm_op_reshape || !bm_same_shape(&x->type, &n->type) ||
            (reshape && !bm_same_shape(&x->in[0]->type, &reshape->in[0]->type)))
            return NULL;
        reshape = x;
    }
    struct bm_node **in = BM_NEW(g->ctx, struct bm_node *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++) {
        struct bm_type shape;
        if (!reshape || !shape_before(reshape, &n->in[i]->type, &shape))
            return NULL;
        in[i] = bm_reshape_merged(g, n->in[i], (struct bm_ints){shape.rank, shape.dim});
    }
    return bm_add_like(g, n, in);
}

static struct bm_node *along_axis_before(struct bm_graph *g, const struct bm_node *n)
{
    if (bm_aligned_inputs(n) != 1 || n->in[0]->op != &bm_op_reshape ||
        !bm_same_shape(&n->in[0]->type, &n->type) || bm_type_count(&n->type) == 0)
        return NULL;
    struct bm_node **in = bm_copy(g->ctx, n->in, (size_t)n->n_in * sizeof(struct bm_node *));
    in[0] = in[0]->in[0];
    const struct bm_type *x = &in[0]->type;
    int axis = bm_axis_of(n);
    int64_t from[BM_MAX_RANK];
    bool found = false;
    for (int i = x->rank - 1; i >= 0; i--) {
        bool is_same = !found && x->dim[i] == n->type.dim[axis] &&
                       bm_type_span(x, 0, i) == bm_type_span(&n->type, 0, axis);
        from[i] = is_same ? axis : -1;
        found |= is_same;
    }
    return found ? bm_add_on_axes(g, n, (struct bm_ints){x->rank, from}, in) : NULL;
}

static bool sink_reshapes(struct bm_graph *g, struct bm_node *n)
{
    struct bm_node *moved = NULL;
    /* A dequantize stays next to the layer or port that it feeds. */
    if (n->op == &bm_op_dequantize)
        return false;
    if (n->op == &bm_op_reshape && n->in[0]->op == &bm_op_reshape)
        moved = n->in[0];
    else if (n->op->traits & BM_ELEMENTWISE)
        moved = elementwise_before(g, n);
    else if (bm_is_along_axis(n))
        moved = along_axis_before(g, n);
    return bm_rewrite(g, n, bm_reshape_merged(g, moved, bm_shape(n)));
}

const struct bm_pass bm_pass_sink_reshapes = {
    .name = "sink_reshapes",
    .doc = "Carries reshapes down past the operators that do not need them.",
    .visit = sink_reshapes,
    .once = true,
};
