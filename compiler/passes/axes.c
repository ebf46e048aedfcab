/* How operators treat axes, and how reshapes regroup them. */
#include "passes/axes.h"

#include "ops/math/math.h"
#include "ops/move/move.h"

bool bm_is_reduction(const struct bm_node *n)
{
    return n->op == &bm_op_reduce_sum || n->op == &bm_op_reduce_mean ||
           n->op == &bm_op_reduce_max || n->op == &bm_op_reduce_min || n->op == &bm_op_reduce_prod;
}

bool bm_is_along_axis(const struct bm_node *n)
{
    return (n->op->traits & BM_ALONG_AXIS) || n->op == &bm_op_batch_norm;
}

struct bm_ints bm_perm_of(const struct bm_node *transpose)
{
    return ((const struct bm_transpose *)transpose->attrs)->perm;
}

int bm_axis_of(const struct bm_node *n)
{
    return (int)*(const int64_t *)n->attrs;
}

static bool has_one_axis(const struct bm_node *n)
{
    if (n->op == &bm_op_gather)
        return n->in[1]->type.rank == 1;
    return bm_is_along_axis(n) && n->type.rank == n->in[0]->type.rank;
}

int bm_aligned_inputs(const struct bm_node *n)
{
    if ((n->op->traits & BM_ELEMENTWISE) || n->op == &bm_op_concat)
        return n->n_in;
    return has_one_axis(n) || bm_is_reduction(n) || n->op == &bm_op_slice || n->op == &bm_op_pad ||
           n->op == &bm_op_broadcast;
}

bool bm_acts_along(const struct bm_node *n, int axis)
{
    if (n->op->traits & BM_ELEMENTWISE)
        return false;
    if (has_one_axis(n))
        return axis == bm_axis_of(n);
    if (n->op == &bm_op_slice && ((const struct bm_slice *)n->attrs)->step.v[axis] < 0)
        return true;
    if (bm_is_reduction(n)) {
        struct bm_ints axes = ((const struct bm_reduce *)n->attrs)->axes;
        for (int i = 0; i < axes.n; i++)
            if (axes.v[i] == axis)
                return true;
    }
    return n->type.dim[axis] != n->in[0]->type.dim[axis];
}

/* A list with a value for each axis, renumbered. */
static struct bm_ints pick(struct bm_ctx *ctx, struct bm_ints list, struct bm_ints from,
                           int64_t for_new_axes)
{
    if (!list.v)
        return list;
    int64_t *picked = BM_NEW(ctx, int64_t, (size_t)from.n);
    for (int i = 0; i < from.n; i++)
        picked[i] = from.v[i] < 0 || from.v[i] >= list.n ? for_new_axes : list.v[from.v[i]];
    return (struct bm_ints){from.n, picked};
}

struct bm_node *bm_add_on_axes(struct bm_graph *g, const struct bm_node *n, struct bm_ints from,
                               struct bm_node *const *in)
{
    for (int i = 0; i < n->n_in; i++)
        if (!in[i])
            return NULL;
    int64_t *acted_on = BM_NEW(g->ctx, int64_t, (size_t)from.n);
    int n_acted_on = 0;
    struct bm_type y = in[0]->type;
    for (int i = 0; i < from.n; i++) {
        if (from.v[i] >= 0 && bm_acts_along(n, (int)from.v[i])) {
            acted_on[n_acted_on++] = i;
            y.dim[i] = n->type.dim[from.v[i]];
        }
    }
    struct bm_ints shape = {y.rank, y.dim};
    void *attrs = n->attrs ? bm_copy(g->ctx, n->attrs, n->op->attrs_size) : NULL;
    if (!attrs || (n->op->traits & BM_ELEMENTWISE))
        return bm_add(g, n->op, attrs, n->n_in, in);
    if (has_one_axis(n)) {
        *(int64_t *)attrs = acted_on[0];
    } else if (n->op == &bm_op_slice) {
        struct bm_slice *a = attrs;
        *a = (struct bm_slice){pick(g->ctx, a->start, from, 0), pick(g->ctx, a->step, from, 1),
                               shape};
    } else if (n->op == &bm_op_pad) {
        struct bm_pad *a = attrs;
        *a = (struct bm_pad){pick(g->ctx, a->before, from, 0), pick(g->ctx, a->after, from, 0),
                             pick(g->ctx, a->between, from, 0)};
    } else if (n->op == &bm_op_broadcast) {
        ((struct bm_new_shape *)attrs)->shape = shape;
    } else {
        ((struct bm_reduce *)attrs)->axes = (struct bm_ints){n_acted_on, acted_on};
    }
    return bm_add(g, n->op, attrs, n->n_in, in);
}

bool bm_factorise(const struct bm_type *before, const struct bm_type *after, struct bm_factors *f)
{
    int i = -1, j = -1;
    int64_t left_before = 1, left_after = 1; /* of axes i and j */
    f->n = 0;
    for (int64_t left = bm_type_count(before); left != 1; f->n++) {
        if (left == 0 || f->n == BM_MAX_RANK)
            return false;
        while (left_before == 1)
            left_before = before->dim[++i];
        while (left_after == 1)
            left_after = after->dim[++j];
        int64_t size = MIN(left_before, left_after);
        if (MAX(left_before, left_after) % size)
            return false;
        f->size[f->n] = size;
        f->before[f->n] = i;
        f->after[f->n] = j;
        left_before /= size;
        left_after /= size;
        left /= size;
    }
    return true;
}

void bm_order_factors(const struct bm_factors *f, const int *axis, const int64_t *place,
                      int64_t order[BM_MAX_RANK])
{
    int count = 0;
    for (int at = 0; at < BM_MAX_RANK; at++)
        for (int k = 0; k < f->n; k++)
            if (place[axis[k]] == at)
                order[count++] = k;
}

struct bm_node *bm_reshape_merged(struct bm_graph *g, struct bm_node *x, struct bm_ints shape)
{
    return bm_reshape(g, x && x->op == &bm_op_reshape ? x->in[0] : x, shape);
}

struct bm_node *bm_transpose_merged(struct bm_graph *g, struct bm_node *x, struct bm_ints perm)
{
    if (!x || x->op != &bm_op_transpose)
        return bm_transpose(g, x, perm);
    return bm_transpose(g, x->in[0], pick(g->ctx, bm_perm_of(x), perm, 0));
}
