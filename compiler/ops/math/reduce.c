/* Reductions, running sums and products, and the positions of the largest elements. */
#include "runtime/kernels/reduce.h"

#include "ops/math/algebra.h"
#include "runtime/kernels/scan.h"
#include "runtime/kernels/top_k.h"

static enum bm_binary_op operation(const struct bm_node *n)
{
    return *(const enum bm_binary_op *)n->op->detail;
}

static const struct bm_attr reduce_attrs[] = {{BM_ATTR(struct bm_reduce, axes)}, {0}};

static bool reduce_infer(struct bm_graph *g, struct bm_node *n)
{
    struct bm_ints axes = ((const struct bm_reduce *)n->attrs)->axes;
    bool selects = operation(n) == BM_BINARY_MIN || operation(n) == BM_BINARY_MAX;
    if (!bm_infer_kind(g, n, selects ? BM_ANY_KIND : BM_NUMBERS))
        return false;
    for (int i = 0; i < axes.n; i++) {
        if (axes.v[i] <= (i ? axes.v[i - 1] : -1) || axes.v[i] >= n->type.rank)
            return BM_FAIL(g, "the axes must ascend, from 0 to below the rank, %d", n->type.rank);
        n->type.dim[axes.v[i]] = 1;
    }
    return true;
}

/* The integer that changes nothing when it is combined with another. */
static int64_t identity(enum bm_binary_op op, enum bm_dtype dtype)
{
    int64_t stored = 0;
    double infinity = op == BM_BINARY_MIN ? INFINITY : dtype == BM_BOOL ? 0 : -INFINITY;
    bm_store_real(&stored, dtype, 0, op == BM_BINARY_ADD ? 0 : op == BM_BINARY_MUL ? 1 : infinity);
    return bm_load_int(&stored, dtype, 0);
}

/* Makes `type` agree with `result` along the first run of axes where they differ, and gives the
 * sizes for reducing that run. */
static void take_run(struct bm_reduce_params *p, struct bm_type *type, const struct bm_type *result)
{
    int from = 0;
    while (from < type->rank && type->dim[from] == result->dim[from])
        from++;
    int to = from;
    while (to < type->rank && result->dim[to] == 1)
        to++;
    p->outer = (int32_t)bm_type_span(type, 0, from);
    p->count = (int32_t)bm_type_span(type, from, to);
    p->inner = (int32_t)bm_type_span(type, to, type->rank);
    for (int i = from; i < to; i++)
        type->dim[i] = 1;
}

/* One call for each run of neighbouring axes. */
static void reduce_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_type type = n->in[0]->type;
    struct bm_ref x = bm_ref_of(plan, n->in[0]);
    int64_t terms = bm_type_count(&type) / bm_type_count(&n->type);
    for (bool last = false; !last;) {
        struct bm_reduce_params p = {.op = operation(n), .type = type.dtype, .divisor = 1};
        take_run(&p, &type, &n->type);
        last = bm_same_shape(&type, &n->type);
        if (last && n->op == &bm_op_reduce_mean)
            p.divisor = (int32_t)terms;
        struct bm_ref y = last ? bm_ref_of(plan, n) : bm_ref_scratch(plan, bm_type_bytes(&type));
        if (type.dtype == BM_F32) {
            BM_CALL(plan, reduce, &p, y, x);
        } else {
            p.identity = identity(p.op, p.type);
            BM_CALL(plan, reduce_int, &p, y, x);
        }
        x = y;
    }
}

/* 1 where a = b, and 0 elsewhere. */
static struct bm_node *matches(struct bm_graph *g, struct bm_node *a, struct bm_node *b)
{
    return bm_cast(g, bm_binary(g, &bm_op_equal, a, b), BM_F32);
}

/* The product of all the other elements, without dividing by a zero among them. */
static struct bm_node *cofactors(struct bm_graph *g, struct bm_node *x, struct bm_ints axes)
{
    struct bm_node *is_zero = matches(g, x, bm_number_like(g, x, 0));
    struct bm_node *nonzero = add(g, x, is_zero);
    struct bm_node *alone = matches(g, bm_reduce(g, &bm_op_reduce_sum, is_zero, axes), is_zero);
    return mul(g, divide(g, bm_reduce(g, &bm_op_reduce_prod, nonzero, axes), nonzero), alone);
}

static struct bm_node *reduce_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                   G_GNUC_UNUSED int input)
{
    struct bm_node *x = n->in[0];
    struct bm_ints axes = ((const struct bm_reduce *)n->attrs)->axes;
    if (n->op == &bm_op_reduce_mean)
        dy = times(g, dy, (double)bm_type_count(&n->type) / (double)bm_type_count(&x->type));
    if (operation(n) == BM_BINARY_ADD)
        return bm_broadcast(g, dy, bm_shape(x));
    if (operation(n) == BM_BINARY_MUL)
        return mul(g, dy, cofactors(g, x, axes));
    /* Elements that tie share the gradient. */
    struct bm_node *won = matches(g, x, n);
    return mul(g, won, divide(g, dy, bm_reduce(g, &bm_op_reduce_sum, won, axes)));
}

#define REDUCE(text, operation)                                                                   \
    .name = (text), .inputs = 1, BM_ATTRS(struct bm_reduce, reduce_attrs), .infer = reduce_infer, \
    .lower = reduce_lower, .grad = reduce_grad, .detail = &(const enum bm_binary_op)              \
    {                                                                                             \
        (operation)                                                                               \
    }

const struct bm_op bm_op_reduce_sum = {
    REDUCE("reduce_sum", BM_BINARY_ADD),
    .doc = "The sum along axes, which stay with size 1.",
    EXAMPLES("input x: f32[5,2,17]; output reduce_sum(x, axes=[0,2])",
             "input x: i32[2,3,2]; output reduce_sum(x, axes=[1])"),
};

const struct bm_op bm_op_reduce_mean = {
    REDUCE("reduce_mean", BM_BINARY_ADD),
    .doc = "The mean along axes, which stay with size 1.",
    EXAMPLES("input x: f32[2,3,3,15]; output reduce_mean(x, axes=[1,2])"),
};

const struct bm_op bm_op_reduce_max = {
    REDUCE("reduce_max", BM_BINARY_MAX),
    .doc = "The maximum along axes, which stay with size 1.",
    EXAMPLES("input x: f32[2,17]; output reduce_max(x, axes=[1])"),
};

const struct bm_op bm_op_reduce_min = {
    REDUCE("reduce_min", BM_BINARY_MIN),
    .doc = "The minimum along axes, which stay with size 1.",
    EXAMPLES("input x: f32[2,9]; output reduce_min(x, axes=[0])"),
};

const struct bm_op bm_op_reduce_prod = {
    REDUCE("reduce_prod", BM_BINARY_MUL),
    .doc = "The product along axes, which stay with size 1.",
    EXAMPLES("input x: f32[7,3]; output reduce_prod(x, axes=[1])"),
};

struct bm_node *bm_reduce(struct bm_graph *g, const struct bm_op *op, struct bm_node *x,
                          struct bm_ints axes)
{
    return axes.n ? BM_ADD(g, op, &(struct bm_reduce){axes}, x) : x;
}

struct bm_node *bm_sum_like(struct bm_graph *g, struct bm_node *dy, const struct bm_node *like)
{
    int64_t axes[BM_MAX_RANK];
    int count = 0;
    for (int i = 0; dy && i < dy->type.rank; i++)
        if (like->type.dim[i] != dy->type.dim[i])
            axes[count++] = i;
    return bm_reduce(g, &bm_op_reduce_sum, dy, (struct bm_ints){count, axes});
}

static const struct bm_attr scan_attrs[] = {
    {BM_ATTR(struct bm_scan, axis)},
    {BM_ATTR(struct bm_scan, exclusive)},
    {BM_ATTR(struct bm_scan, reverse)},
    {0},
};

static bool scan_infer(struct bm_graph *g, struct bm_node *n)
{
    return bm_infer_along(g, n, BM_NUMBERS, ((const struct bm_scan *)n->attrs)->axis);
}

static void scan_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_scan *scan = n->attrs;
    struct bm_scan_params p = {operation(n), n->type.dtype, AROUND_AXIS(&n->type, scan->axis),
                               scan->exclusive, scan->reverse};
    bm_allow_in_place(plan, n, n->in[0]);
    BM_CALL(plan, scan, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]));
}

static struct bm_node *cumsum_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                   G_GNUC_UNUSED int input)
{
    struct bm_scan back = *(const struct bm_scan *)n->attrs;
    back.reverse = !back.reverse;
    return BM_ADD(g, &bm_op_cumsum, &back, dy);
}

#define SCAN(text, operation)                                                                   \
    .name = (text), .inputs = 1, .traits = BM_ALONG_AXIS, BM_ATTRS(struct bm_scan, scan_attrs), \
    .infer = scan_infer, .lower = scan_lower, .detail = &(const enum bm_binary_op)              \
    {                                                                                           \
        (operation)                                                                             \
    }

const struct bm_op bm_op_cumsum = {
    SCAN("cumsum", BM_BINARY_ADD),
    .grad = cumsum_grad,
    .doc = "Running sums along an axis.",
    EXAMPLES("input x: f32[2,4,3]; output cumsum(x, axis=1, exclusive=1, reverse=1)"),
};

const struct bm_op bm_op_cumprod = {
    SCAN("cumprod", BM_BINARY_MUL),
    .doc = "Running products along an axis.",
    EXAMPLES("input x: i32[2,4]; output cumprod(x, axis=1)"),
};

static const struct bm_attr top_k_attrs[] = {
    {BM_ATTR(struct bm_top_k, axis)},
    {BM_ATTR(struct bm_top_k, k), .required = true},
    {BM_ATTR(struct bm_top_k, smallest)},
    {BM_ATTR(struct bm_top_k, last)},
    {0},
};

static bool top_k_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_top_k *top = n->attrs;
    if (!bm_infer_along(g, n, BM_NUMBERS, top->axis))
        return false;
    if (top->k < 0 || top->k > n->type.dim[top->axis])
        return BM_FAIL(g, "it asks for %" PRId64 " of the %" PRId64 " elements along the axis",
                       top->k, n->type.dim[top->axis]);
    n->type.dtype = BM_I64;
    n->type.dim[top->axis] = top->k;
    return true;
}

static void top_k_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_top_k *top = n->attrs;
    const struct bm_type *x = &n->in[0]->type;
    struct bm_top_k_params p = {x->dtype, AROUND_AXIS(x, top->axis), (int32_t)top->k, top->smallest,
                                top->last};
    BM_CALL(plan, top_k, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]));
}

const struct bm_op bm_op_top_k = {
    .name = "top_k",
    .inputs = 1,
    .traits = BM_ALONG_AXIS,
    BM_ATTRS(struct bm_top_k, top_k_attrs),
    .infer = top_k_infer,
    .lower = top_k_lower,
    .doc = "The positions of the k largest or smallest elements along an axis, best first.",
    EXAMPLES("input x: f32[2,9,3]; output top_k(x, axis=1, k=4)",
             "input x: i8[2,9]; output top_k(x, axis=1, k=1, smallest=1, last=1)"),
};
