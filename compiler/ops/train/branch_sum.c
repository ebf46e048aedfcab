/* A BM layer in floats. One kernel finds both gradients, since most of the work is shared, so
 * branch_sum_grad gives them end to end and the hook slices them apart. */
#include "ops/lower.h"
#include "ops/move/move.h"
#include "ops/train/train_ops.h"
#include "runtime/kernels/branch_by_input.h"

/* Of branch_sum_grad(dy, branch_sum's inputs...), which gives the gradient at x, if `with_x`, and
 * then that at the weight. */
struct gradient {
    struct bm_branch_sum forward;
    bool with_x;
};

static const struct bm_attr branch_attrs[] = {{BM_ATTR(struct bm_branch_sum, ceiling)}, {0}};
static const struct bm_attr gradient_attrs[] = {
    {BM_ATTR(struct bm_branch_sum, ceiling)},
    {BM_ATTR(struct gradient, with_x)},
    {0},
};

/* Two pixels of one filter, with a branch of two weights for each sign. */
#define EXAMPLE                                                                          \
    "input x: f32[5,16]; input w: f32[1,2,1,2]; input dy: f32[2,1,16]; p = f32[] {2.5};" \
    "row = i32[1,2,1,2] {0, 2, 1, 3}; origin = i32[2] {0, 1}; a = exp(x); b = exp(w);"

/* The largest of a constant list of rows, or -1 if it is no such list. */
static int64_t last_row(const struct bm_node *rows)
{
    if (!rows->data || rows->type.dtype != BM_I32)
        return -1;
    const int32_t *v = rows->data;
    int64_t last = -1;
    for (int64_t i = 0, count = bm_type_count(&rows->type); i < count; i++) {
        if (v[i] < 0)
            return -1;
        last = MAX(last, v[i]);
    }
    return last;
}

static bool infer_result(struct bm_graph *g, struct bm_node *const *in, int n_in,
                         struct bm_type *result)
{
    const struct bm_type *x = &in[BM_BRANCH_X]->type, *w = &in[BM_BRANCH_WEIGHT]->type;
    if (x->dtype != BM_F32 || x->rank != 2 || x->dim[1] % BM_SAMPLE_LANES)
        return BM_FAIL(g, "x must be f32[rows, a multiple of %d], but is %s", BM_SAMPLE_LANES,
                       bm_type_text(g->ctx, x));
    if (w->dtype != BM_F32 || w->rank != 4 || w->dim[1] != 2 ||
        !bm_same_shape(w, &in[BM_BRANCH_ROW]->type))
        return BM_FAIL(g, "the weight must be f32[F,2,K,L], and the rows must have its shape");
    int64_t row = last_row(in[BM_BRANCH_ROW]), origin = last_row(in[BM_BRANCH_ORIGIN]);
    if (row < 0 || origin < 0 || row + origin >= x->dim[0])
        return BM_FAIL(g, "rows and origins must be i32 constants whose sums are rows of x");
    if (n_in > BM_BRANCH_POWER &&
        !bm_same_type(&in[BM_BRANCH_POWER]->type, &(struct bm_type){.dtype = BM_F32}))
        return BM_FAIL(g, "the power must be an f32 scalar");
    *result = BM_TYPE(BM_F32, bm_type_count(&in[BM_BRANCH_ORIGIN]->type), w->dim[0], x->dim[1]);
    return true;
}

static bool branch_infer(struct bm_graph *g, struct bm_node *n)
{
    return infer_result(g, n->in, n->n_in, &n->type);
}

bool bm_infer_both_gradients(struct bm_graph *g, struct bm_node *both, int64_t count)
{
    if (!bm_same_type(&both->type, &both->in[0]->type))
        return BM_FAIL(g, "the gradient must be %s", bm_type_text(g->ctx, &both->type));
    both->type = BM_TYPE(BM_F32, count);
    return true;
}

static bool gradient_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct gradient *a = n->attrs;
    struct bm_node *const *in = n->in + 1;
    return infer_result(g, in, n->n_in - 1, &n->type) &&
           bm_infer_both_gradients(g, n,
                                   bm_type_count(&in[BM_BRANCH_WEIGHT]->type) +
                                       (a->with_x ? bm_type_count(&in[BM_BRANCH_X]->type) : 0));
}

/* What the forward and the backward kernels both take. */
struct operands {
    struct bm_branch_params p;
    struct bm_ref x, w, offset, origin, power, raised;
};

/* Rows, counted in floats. */
static struct bm_ref offsets(struct bm_plan *plan, const struct bm_node *rows, int32_t samples)
{
    size_t count = (size_t)bm_type_count(&rows->type);
    int32_t *v = bm_copy(plan->ctx, rows->data, count * sizeof *v);
    for (size_t i = 0; i < count; i++)
        v[i] *= samples;
    return bm_ref_const(plan, BM_I32, count, v);
}

static struct operands operands(struct bm_plan *plan, const struct bm_branch_sum *a,
                                struct bm_node *const *in, int n_in)
{
    const struct bm_type *x = &in[BM_BRANCH_X]->type, *w = &in[BM_BRANCH_WEIGHT]->type;
    struct operands o = {
        .p = {.rows = (int32_t)x->dim[0],
              .samples = (int32_t)x->dim[1],
              .pixels = (int32_t)bm_type_count(&in[BM_BRANCH_ORIGIN]->type),
              .filters = (int32_t)w->dim[0],
              .branches = (int32_t)w->dim[2],
              .length = (int32_t)w->dim[3],
              .ceiling = a->ceiling},
        .x = bm_ref_of(plan, in[BM_BRANCH_X]),
        .w = bm_ref_of(plan, in[BM_BRANCH_WEIGHT]),
        .offset = offsets(plan, in[BM_BRANCH_ROW], (int32_t)x->dim[1]),
        .origin = offsets(plan, in[BM_BRANCH_ORIGIN], (int32_t)x->dim[1]),
    };
    if (n_in > BM_BRANCH_POWER) {
        o.power = bm_ref_of(plan, in[BM_BRANCH_POWER]);
        o.raised = bm_ref_scratch(plan, bm_type_bytes(x) + bm_type_bytes(w));
    }
    return o;
}

static void branch_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct operands o = operands(plan, n->attrs, n->in, n->n_in);
    struct bm_ref y = bm_ref_of(plan, n);
    if (o.power.block)
        BM_CALL(plan, branch_norm, &o.p, y, o.x, o.w, o.offset, o.origin, o.power, o.raised);
    else
        BM_CALL(plan, branch_max, &o.p, y, o.x, o.w, o.offset, o.origin);
}

static int by_offset(const void *a, const void *b)
{
    const int32_t *x = a, *y = b;
    int field = x[BM_LISTED_OFFSET] != y[BM_LISTED_OFFSET] ? BM_LISTED_OFFSET : BM_LISTED_WEIGHT;
    return x[field] - y[field];
}

static struct bm_ref list_by_input(struct bm_plan *plan, const struct bm_branch_params *p,
                                   const int32_t *rows, bool soft)
{
    int32_t count = p->filters * 2 * p->branches * p->length;
    int32_t(*list)[BM_LISTED_FIELDS] = bm_alloc(plan->ctx, (size_t)count, sizeof *list);
    for (int32_t i = 0; i < count; i++) {
        list[i][BM_LISTED_OFFSET] = rows[i] * p->samples;
        list[i][BM_LISTED_SHARE] = i / p->length / (soft ? 1 : p->branches);
        list[i][BM_LISTED_WEIGHT] = i;
    }
    qsort(list, (size_t)count, sizeof *list, by_offset);
    for (int32_t i = count - 1; i >= 0; i--) {
        bool goes_on = i + 1 < count && list[i + 1][BM_LISTED_OFFSET] == list[i][BM_LISTED_OFFSET];
        list[i][BM_LISTED_RUN] = 1 + (goes_on ? list[i + 1][BM_LISTED_RUN] : 0);
    }
    return bm_ref_const(plan, BM_I32, (size_t)count * BM_LISTED_FIELDS, list);
}

static void gradient_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct gradient *a = n->attrs;
    struct operands o = operands(plan, &a->forward, n->in + 1, n->n_in - 1);
    size_t w_bytes = bm_type_bytes(&n->in[1 + BM_BRANCH_WEIGHT]->type);
    struct bm_ref both = bm_ref_of(plan, n), dy = bm_ref_of(plan, n->in[0]);
    struct bm_ref dx = a->with_x ? both : BM_NO_REF;
    struct bm_ref dw = bm_ref_at(both, bm_type_bytes(&n->type) - w_bytes);
    bool by_input = o.p.pixels >= BM_BRANCH_LARGEST_TILE;
    size_t vectors = (size_t)bm_type_count(&n->in[1 + BM_BRANCH_WEIGHT]->type);
    if (by_input)
        vectors += (vectors + 2 * (size_t)o.p.filters) * BM_BRANCH_LARGEST_TILE;
    struct bm_ref partial = bm_ref_scratch(plan, vectors * BM_SAMPLE_LANES * sizeof(float));
    if (by_input)
        BM_CALL(plan, branch_grad_by_input, &o.p, dx, dw, partial, dy, o.x, o.w, o.offset, o.origin,
                o.power, o.raised,
                list_by_input(plan, &o.p, n->in[1 + BM_BRANCH_ROW]->data, o.power.block));
    else if (o.power.block)
        BM_CALL(plan, branch_norm_grad, &o.p, dx, dw, partial, dy, o.x, o.w, o.offset, o.origin,
                o.power, o.raised);
    else
        BM_CALL(plan, branch_max_grad, &o.p, dx, dw, partial, dy, o.x, o.w, o.offset, o.origin);
}

const struct bm_op bm_op_branch_sum_grad = {
    .name = "branch_sum_grad",
    .doc = "The gradients of branch_sum at its input and its weight, end to end.",
    .inputs = 1 + BM_BRANCH_POWER,
    .max_inputs = 1 + BM_BRANCH_INPUTS,
    BM_ATTRS(struct gradient, gradient_attrs),
    .infer = gradient_infer,
    .lower = gradient_lower,
    .examples =
        (const char *const[]){
            EXAMPLE "output branch_sum_grad(dy, a, b, row, origin)",
            EXAMPLE "output branch_sum_grad(dy, a, b, row, origin, p, with_x=true)", NULL},
};

/* The node that was built for n's first input a moment ago, if that needed a gradient. */
static struct bm_node *built_already(const struct bm_op *op, const struct bm_node *n,
                                     const struct bm_node *dy)
{
    for (struct bm_node *later = dy->next; later; later = later->next)
        if (later->op == op && later->in[0] == dy && later->in[1] == n->in[0] &&
            later->in[2] == n->in[1])
            return later;
    return NULL;
}

struct bm_node *bm_one_of_both_gradients(struct bm_graph *g, const struct bm_op *op,
                                         const void *attrs, const struct bm_node *n,
                                         struct bm_node *dy, int input)
{
    struct bm_node *both = input == 0 ? NULL : built_already(op, n, dy);
    if (!both) {
        struct bm_node **in = BM_NEW(g->ctx, struct bm_node *, 1 + (size_t)n->n_in);
        in[0] = dy;
        for (int i = 0; i < n->n_in; i++)
            in[1 + i] = n->in[i];
        both = bm_add(g, op, attrs, 1 + n->n_in, in);
    }
    if (!both)
        return NULL;
    int64_t count = bm_type_count(&n->in[input]->type);
    int64_t start = input == 0 ? 0 : both->type.dim[0] - count;
    return bm_reshape(g, bm_slice_axis(g, both, 0, start, count), bm_shape(n->in[input]));
}

static struct bm_node *branch_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                   int input)
{
    if (input == BM_BRANCH_POWER)
        return bm_scalar(g, BM_F32, 0);
    struct gradient a = {*(const struct bm_branch_sum *)n->attrs, input == BM_BRANCH_X};
    return bm_one_of_both_gradients(g, &bm_op_branch_sum_grad, &a, n, dy, input);
}

const struct bm_op bm_op_branch_sum = {
    .name = "branch_sum",
    .doc = "A BM layer in floats, with maxima or p-norms, for tuning.",
    .inputs = BM_BRANCH_POWER,
    .max_inputs = BM_BRANCH_INPUTS,
    BM_ATTRS(struct bm_branch_sum, branch_attrs),
    .infer = branch_infer,
    .lower = branch_lower,
    .grad = branch_grad,
    .examples = (const char *const[]){EXAMPLE "output branch_sum(a, b, row, origin)", NULL},
};
