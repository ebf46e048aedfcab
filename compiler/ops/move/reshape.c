/* reshape and broadcast: the same elements under a new shape. */
#include "ops/math/math.h"
#include "ops/move/view.h"

static const struct bm_attr shape_attrs[] = {
    {BM_ATTR(struct bm_new_shape, shape), .required = true},
    {0},
};

static bool infer_new_shape(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_new_shape *a = n->attrs;
    n->type = n->in[0]->type;
    return bm_set_shape(g, &n->type, a->shape);
}

static bool reshape_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_type *x = &n->in[0]->type;
    if (!infer_new_shape(g, n))
        return false;
    return bm_type_count(x) == bm_type_count(&n->type) ||
           BM_FAIL(g, "cannot reshape %s, of %" PRId64 " elements, to %s, of %" PRId64,
                   bm_shape_text(g->ctx, x), bm_type_count(x), bm_shape_text(g->ctx, &n->type),
                   bm_type_count(&n->type));
}

static void reshape_lower(struct bm_plan *plan, const struct bm_node *n)
{
    bm_ref_alias(plan, n, bm_ref_of(plan, n->in[0]));
}

static struct bm_node *reshape_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                    int input)
{
    return bm_reshape(g, dy, bm_shape(n->in[input]));
}

const struct bm_op bm_op_reshape = {
    .name = "reshape",
    .doc = "Gives the same elements a new shape, at no cost.",
    .inputs = 1,
    .traits = BM_MOVES_DATA,
    BM_ATTRS(struct bm_new_shape, shape_attrs),
    .infer = reshape_infer,
    .lower = reshape_lower,
    .grad = reshape_grad,
    .examples = (const char *const[]){"input x: f32[2,9]; output reshape(x, shape=[3,1,6])", NULL},
};

static bool has_shape(const struct bm_node *x, struct bm_ints shape)
{
    return shape.n == x->type.rank &&
           (shape.n == 0 || memcmp(shape.v, x->type.dim, (size_t)shape.n * sizeof *shape.v) == 0);
}

struct bm_node *bm_reshape(struct bm_graph *g, struct bm_node *x, struct bm_ints shape)
{
    if (!x || has_shape(x, shape))
        return x;
    struct bm_new_shape attrs = {shape};
    if (!x->data)
        return BM_ADD(g, &bm_op_reshape, &attrs, x);
    /* Folding would copy the elements. */
    struct bm_node n = {.in = &x, .attrs = &attrs};
    return reshape_infer(g, &n) ? bm_const(g, n.type, x->data) : NULL;
}

static bool cannot_broadcast(struct bm_graph *g, const struct bm_type *x, const struct bm_type *y)
{
    return BM_FAIL(g, "cannot broadcast %s to %s", bm_shape_text(g->ctx, x),
                   bm_shape_text(g->ctx, y));
}

static bool broadcast_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_type *x = &n->in[0]->type;
    if (!infer_new_shape(g, n))
        return false;
    bool fits = x->rank == n->type.rank;
    for (int i = 0; fits && i < x->rank; i++)
        fits = x->dim[i] == 1 || x->dim[i] == n->type.dim[i];
    return fits || cannot_broadcast(g, x, &n->type);
}

static void broadcast_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_type *x = &n->in[0]->type;
    struct bm_view from = bm_dense_view(x);
    for (int i = 0; i < x->rank; i++)
        if (x->dim[i] == 1)
            from.step[i] = 0;
    bm_lower_view(plan, n, from);
}

static struct bm_node *broadcast_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                      int input)
{
    int64_t axes[BM_MAX_RANK];
    int count = 0;
    for (int i = 0; i < n->type.rank; i++)
        if (n->in[input]->type.dim[i] != n->type.dim[i])
            axes[count++] = i;
    return count ? bm_reduce(g, &bm_op_reduce_sum, dy, (struct bm_ints){count, axes}) : dy;
}

const struct bm_op bm_op_broadcast = {
    .name = "broadcast",
    .doc = "Repeats dimensions of size 1.",
    .inputs = 1,
    .traits = BM_MOVES_DATA,
    BM_ATTRS(struct bm_new_shape, shape_attrs),
    .infer = broadcast_infer,
    .lower = broadcast_lower,
    .grad = broadcast_grad,
    .examples =
        (const char *const[]){"input x: f32[1,3,1]; output broadcast(x, shape=[2,3,33])",
                              "input x: u8[2,1,7]; output broadcast(x, shape=[2,3,7])", NULL},
};

struct bm_node *bm_broadcast(struct bm_graph *g, struct bm_node *x, struct bm_ints shape)
{
    if (x && x->type.rank < shape.n && shape.n <= BM_MAX_RANK) {
        int64_t dim[BM_MAX_RANK];
        int added = shape.n - x->type.rank;
        for (int i = 0; i < shape.n; i++)
            dim[i] = i < added ? 1 : x->type.dim[i - added];
        x = bm_reshape(g, x, (struct bm_ints){shape.n, dim});
    }
    if (!x || has_shape(x, shape))
        return x;
    return BM_ADD(g, &bm_op_broadcast, &(struct bm_new_shape){shape}, x);
}
