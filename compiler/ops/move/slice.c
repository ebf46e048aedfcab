/* slice and pad. Each is the other's gradient: both relate a small tensor to a grid of evenly
 * spaced elements in a large one. */
#include "ops/math/math.h"
#include "ops/move/view.h"

static const struct bm_attr slice_attrs[] = {
    {BM_ATTR(struct bm_slice, start), .required = true},
    {BM_ATTR(struct bm_slice, step), .required = true},
    {BM_ATTR(struct bm_slice, shape), .required = true},
    {0},
};

static bool check_amounts(struct bm_graph *g, struct bm_ints list, int rank, int64_t min,
                          const char *what)
{
    return bm_check_length(g, list, rank, what) &&
           bm_check_range(g, list, min, BM_MAX_ELEMENTS, what);
}

static bool slice_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_slice *a = n->attrs;
    const struct bm_type *x = &n->in[0]->type;
    if (!check_amounts(g, a->start, x->rank, 0, "'start'") ||
        !check_amounts(g, a->step, x->rank, -BM_MAX_ELEMENTS, "'step'") ||
        !check_amounts(g, a->shape, x->rank, 0, "'shape'"))
        return false;
    for (int i = 0; i < x->rank; i++) {
        int64_t first = a->start.v[i], last = first + (a->shape.v[i] - 1) * a->step.v[i];
        if (a->step.v[i] == 0)
            return BM_FAIL(g, "the step along axis %d is 0", i);
        if (a->shape.v[i] > 0 && (last < 0 || MAX(first, last) >= x->dim[i]))
            return BM_FAIL(g, "elements %" PRId64 " to %" PRId64 " are not all in axis %d of %s",
                           first, last, i, bm_shape_text(g->ctx, x));
    }
    n->type = *x;
    return bm_set_shape(g, &n->type, a->shape);
}

static struct bm_view grid_in(const struct bm_type *large, const int64_t *start,
                              const int64_t *step)
{
    struct bm_view view = bm_dense_view(large);
    for (int i = 0; i < large->rank; i++) {
        view.first += start[i] * view.step[i];
        view.step[i] *= step[i];
    }
    return view;
}

static void slice_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_slice *a = n->attrs;
    bm_lower_view(plan, n, grid_in(&n->in[0]->type, a->start.v, a->step.v));
}

static struct bm_node *slice_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                  G_GNUC_UNUSED int input)
{
    const struct bm_slice *a = n->attrs;
    const struct bm_type *x = &n->in[0]->type;
    if (bm_type_count(&n->type) == 0)
        return bm_const_fill(g, *x, 0);
    int64_t before[BM_MAX_RANK], after[BM_MAX_RANK], between[BM_MAX_RANK];
    for (int i = 0; i < x->rank; i++) {
        int64_t count = a->shape.v[i], step = a->step.v[i];
        int64_t first = a->start.v[i], last = first + (count - 1) * step;
        if (step < 0)
            dy = bm_slice_step(g, dy, i, count - 1, count, -1);
        before[i] = MIN(first, last);
        after[i] = x->dim[i] - 1 - MAX(first, last);
        between[i] = ABS(step) - 1;
    }
    return bm_pad(g, dy, bm_scalar(g, x->dtype, 0),
                  (struct bm_pad){{x->rank, before}, {x->rank, after}, {x->rank, between}});
}

const struct bm_op bm_op_slice = {
    .name = "slice",
    .doc = "Takes `shape` elements along each axis, from `start`, `step` apart.",
    .inputs = 1,
    .traits = BM_MOVES_DATA,
    BM_ATTRS(struct bm_slice, slice_attrs),
    .infer = slice_infer,
    .lower = slice_lower,
    .grad = slice_grad,
    .examples =
        (const char *const[]){
            "input x: f32[4,9]; output slice(x, start=[1,7], step=[2,-3], shape=[2,3])",
            "input x: f32[4,9]; output slice(x, start=[1,0], step=[1,1], shape=[2,9])", NULL},
};

struct bm_node *bm_slice_step(struct bm_graph *g, struct bm_node *x, int axis, int64_t start,
                              int64_t count, int64_t step)
{
    if (!x || !bm_check_plain_axis(g, axis, x))
        return NULL;
    if (count <= 1)
        step = 1;
    if (start == 0 && step == 1 && count == x->type.dim[axis])
        return x;
    struct bm_type y = x->type;
    int64_t starts[BM_MAX_RANK] = {0}, steps[BM_MAX_RANK];
    for (int i = 0; i < y.rank; i++)
        steps[i] = i == axis ? step : 1;
    starts[axis] = count ? start : 0;
    y.dim[axis] = count;
    struct bm_slice attrs = {{y.rank, starts}, {y.rank, steps}, bm_dims(&y)};
    return BM_ADD(g, &bm_op_slice, &attrs, x);
}

struct bm_node *bm_slice_axis(struct bm_graph *g, struct bm_node *x, int axis, int64_t start,
                              int64_t count)
{
    return bm_slice_step(g, x, axis, start, count, 1);
}

static const struct bm_attr pad_attrs[] = {
    {BM_ATTR(struct bm_pad, before), .required = true},
    {BM_ATTR(struct bm_pad, after), .required = true},
    {BM_ATTR(struct bm_pad, between)},
    {0},
};

/* How far apart the input's elements land. */
static void pad_steps(const struct bm_pad *a, int64_t step[BM_MAX_RANK])
{
    for (int i = 0; i < BM_MAX_RANK; i++)
        step[i] = 1 + (i < a->between.n ? a->between.v[i] : 0);
}

static bool pad_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_pad *a = n->attrs;
    const struct bm_type *x = &n->in[0]->type, *value = &n->in[1]->type;
    if (!check_amounts(g, a->before, x->rank, 0, "'before'") ||
        !check_amounts(g, a->after, x->rank, 0, "'after'") ||
        (a->between.n && !check_amounts(g, a->between, x->rank, 0, "'between'")))
        return false;
    if (value->dtype != x->dtype || bm_type_count(value) != 1)
        return BM_FAIL(g, "the padding value is %s, but must be one %s",
                       bm_type_text(g->ctx, value), bm_dtype_name(x->dtype));
    int64_t step[BM_MAX_RANK];
    pad_steps(a, step);
    n->type = *x;
    for (int i = 0; i < x->rank; i++)
        n->type.dim[i] += a->before.v[i] + MAX(x->dim[i] - 1, 0) * (step[i] - 1) + a->after.v[i];
    return true;
}

/* Fills two slabs for each axis, each within what the axes before it left. */
static void fill_border(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_pad *a = n->attrs;
    struct bm_type extent = n->type;
    struct bm_view inside = bm_dense_view(&n->type), same = {0};
    for (int i = 0; i < extent.rank; i++) {
        extent.dim[i] = a->before.v[i];
        bm_lower_copy(plan, &extent, n, inside, n->in[1], same);
        inside.first += a->before.v[i] * inside.step[i];
        struct bm_view beyond = inside;
        beyond.first += n->in[0]->type.dim[i] * inside.step[i];
        extent.dim[i] = a->after.v[i];
        bm_lower_copy(plan, &extent, n, beyond, n->in[1], same);
        extent.dim[i] = n->in[0]->type.dim[i];
    }
}

static void pad_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_pad *a = n->attrs;
    const struct bm_node *x = n->in[0];
    int64_t step[BM_MAX_RANK];
    pad_steps(a, step);
    if (bm_any_nonzero(a->between))
        bm_lower_copy(plan, &n->type, n, bm_dense_view(&n->type), n->in[1], (struct bm_view){0});
    else
        fill_border(plan, n);
    bm_lower_copy(plan, &x->type, n, grid_in(&n->type, a->before.v, step), x,
                  bm_dense_view(&x->type));
}

static struct bm_node *total(struct bm_graph *g, struct bm_node *x)
{
    if (!x)
        return NULL;
    struct bm_node *flat = bm_reshape(g, x, BM_INTS(bm_type_count(&x->type)));
    return bm_reduce(g, &bm_op_reduce_sum, flat, BM_INTS(0));
}

static struct bm_node *pad_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                int input)
{
    const struct bm_pad *a = n->attrs;
    int64_t step[BM_MAX_RANK];
    pad_steps(a, step);
    struct bm_slice inside = {a->before, {n->type.rank, step}, bm_shape(n->in[0])};
    struct bm_node *dx = BM_ADD(g, &bm_op_slice, &inside, dy);
    if (input == 0)
        return dx;
    struct bm_node *all = total(g, dy);
    return bm_reshape(g, bm_binary(g, &bm_op_sub, all, total(g, dx)), bm_shape(n->in[1]));
}

const struct bm_op bm_op_pad = {
    .name = "pad",
    .doc = "Puts copies of a scalar before, after and between the elements along each axis.",
    .inputs = 2,
    .traits = BM_MOVES_DATA,
    BM_ATTRS(struct bm_pad, pad_attrs),
    .infer = pad_infer,
    .lower = pad_lower,
    .grad = pad_grad,
    .examples = (const char *const[]){"input x: f32[2,3,5]; input v: f32[1];"
                                      "output pad(x, v, before=[0,1,2], after=[1,0,3])",
                                      "input x: f32[3,4]; v = f32[1] {0.5};"
                                      "output pad(x, v, before=[1,0], after=[0,2], between=[1,2])",
                                      NULL},
};

struct bm_node *bm_pad(struct bm_graph *g, struct bm_node *x, struct bm_node *value,
                       struct bm_pad amounts)
{
    if (!bm_any_nonzero(amounts.between))
        amounts.between = (struct bm_ints){0};
    if (value && !amounts.between.n && !bm_any_nonzero(amounts.before) &&
        !bm_any_nonzero(amounts.after))
        return x;
    return BM_ADD(g, &bm_op_pad, &amounts, x, value);
}
