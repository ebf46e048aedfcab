/* Identities of real arithmetic, each of which spares the integer model a primitive:
 *
 *     max(a, b)      -> b + relu(a - b)            a / b      -> a * (1 / b)
 *     where(c, a, b) -> b + c * (a - b)            a < b      -> a - b < 0
 *     sum(x)         -> mean(x) * count            min over x -> -max over -x
 *     matmul(a, b)   -> sum(a * b), broadcast */
#include "rewrite/quantise_prepare.h"

#include "ir/elements.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "passes/pass.h"
#include "rewrite/bm_transposed.h"
#include "rewrite/quantise_chain.h"

/* A product of two matrices is written out in full, so it must be small. */
enum { MAX_MATRIX_PRODUCTS = 1 << 22 };

static bool is_infinite(const struct bm_node *n)
{
    return n->data && !bm_all_finite(n->data, n->type.dtype, bm_type_count(&n->type));
}

static struct bm_node *extreme(struct bm_graph *g, const struct bm_node *n)
{
    struct bm_real_range clip;
    struct bm_node *a = n->in[0], *b = n->in[1];
    if (bm_is_clip(n, &clip) || is_infinite(a) || is_infinite(b))
        return NULL;
    struct bm_node *excess = bm_unary(g, &bm_op_relu, bm_binary(g, &bm_op_sub, a, b));
    return n->op == &bm_op_max ? bm_binary(g, &bm_op_add, b, excess)
                               : bm_binary(g, &bm_op_sub, a, excess);
}

static struct bm_node *quotient(struct bm_graph *g, const struct bm_node *n)
{
    struct bm_node *inverse = bm_binary(g, &bm_op_div, bm_scalar(g, BM_F32, 1), n->in[1]);
    return bm_binary(g, &bm_op_mul, n->in[0], inverse);
}

static struct bm_node *choice(struct bm_graph *g, const struct bm_node *n)
{
    struct bm_node *a = n->in[1], *b = n->in[2];
    if (is_infinite(a) || is_infinite(b))
        return NULL;
    struct bm_node *mask = bm_cast(g, n->in[0], BM_F32);
    return bm_binary(g, &bm_op_add, b,
                     bm_binary(g, &bm_op_mul, bm_binary(g, &bm_op_sub, a, b), mask));
}

static struct bm_node *comparison(struct bm_graph *g, const struct bm_node *n)
{
    return bm_binary_scalar(g, n->op, bm_binary(g, &bm_op_sub, n->in[0], n->in[1]), 0);
}

/* One reduction for each run of adjacent axes. */
static struct bm_node *reduced(struct bm_graph *g, const struct bm_op *op, struct bm_node *x,
                               struct bm_ints axes)
{
    for (int from = 0, to = 1; from < axes.n; to++)
        if (to == axes.n || axes.v[to] != axes.v[to - 1] + 1) {
            x = bm_reduce(g, op, x, (struct bm_ints){to - from, axes.v + from});
            from = to;
        }
    return x;
}

static struct bm_node *summed(struct bm_graph *g, struct bm_node *x, struct bm_ints axes)
{
    struct bm_node *mean = reduced(g, &bm_op_reduce_mean, x, axes);
    if (!mean)
        return NULL;
    double count = (double)bm_type_count(&x->type) / (double)bm_type_count(&mean->type);
    return bm_binary_scalar(g, &bm_op_mul, mean, count);
}

static struct bm_node *reduction(struct bm_graph *g, const struct bm_node *n)
{
    struct bm_ints axes = ((const struct bm_reduce *)n->attrs)->axes;
    struct bm_node *x = n->in[0];
    if (n->op == &bm_op_reduce_sum)
        return summed(g, x, axes);
    if (n->op == &bm_op_reduce_min)
        return bm_unary(g, &bm_op_neg,
                        reduced(g, &bm_op_reduce_max, bm_unary(g, &bm_op_neg, x), axes));
    bool is_adjacent = axes.n > 0 && axes.v[axes.n - 1] - axes.v[0] == axes.n - 1;
    return is_adjacent ? NULL : reduced(g, n->op, x, axes);
}

static struct bm_node *with_axis_at(struct bm_graph *g, struct bm_node *x, int axis)
{
    int64_t dim[BM_MAX_RANK];
    for (int i = 0; i <= x->type.rank; i++)
        dim[i] = i == axis ? 1 : x->type.dim[i - (i > axis)];
    return bm_reshape(g, x, (struct bm_ints){x->type.rank + 1, dim});
}

static struct bm_node *matrix_product(struct bm_graph *g, const struct bm_node *n)
{
    int rank = n->type.rank;
    int64_t depth = n->in[0]->type.dim[rank - 1];
    if (rank == BM_MAX_RANK || depth * bm_type_count(&n->type) > MAX_MATRIX_PRODUCTS)
        return NULL;
    struct bm_node *products = bm_binary(g, &bm_op_mul, with_axis_at(g, n->in[0], rank),
                                         with_axis_at(g, n->in[1], rank - 2));
    return bm_reshape(g, summed(g, products, BM_INTS(rank - 1)), bm_shape(n));
}

static struct bm_node *gather_by_list(struct bm_graph *g, const struct bm_node *n)
{
    struct bm_node *indices = n->in[1];
    if (!indices->data || indices->type.rank == 1)
        return NULL;
    indices = bm_reshape(g, indices, BM_INTS(bm_type_count(&indices->type)));
    int axis = (int)((const struct bm_along *)n->attrs)->axis;
    return bm_reshape(g, bm_gather(g, n->in[0], indices, axis), bm_shape(n));
}

static struct bm_node *restated(struct bm_graph *g, const struct bm_node *n)
{
    static const struct {
        const struct bm_op *op;
        struct bm_node *(*restate)(struct bm_graph *g, const struct bm_node *n);
    } identities[] = {
        {&bm_op_max, extreme},           {&bm_op_min, extreme},
        {&bm_op_div, quotient},          {&bm_op_where, choice},
        {&bm_op_less, comparison},       {&bm_op_less_equal, comparison},
        {&bm_op_reduce_sum, reduction},  {&bm_op_reduce_min, reduction},
        {&bm_op_reduce_mean, reduction}, {&bm_op_reduce_max, reduction},
        {&bm_op_matmul, matrix_product}, {&bm_op_gather, gather_by_list},
    };
    bool is_float = n->n_in > 0 && n->in[n->op == &bm_op_where]->type.dtype == BM_F32;
    for (size_t i = 0; is_float && i < G_N_ELEMENTS(identities); i++)
        if (identities[i].op == n->op)
            return identities[i].restate(g, n);
    return NULL;
}

/* gain * x + offset. A uniform constant is a scalar. */
struct affine {
    struct bm_node *x, *gain, *offset;
};

static struct bm_node *smallest(struct bm_graph *g, struct bm_node *constant)
{
    return bm_is_uniform(constant) ? bm_scalar(g, BM_F32, *(const float *)constant->data)
                                   : constant;
}

static bool is_scalar(const struct bm_node *constant, float value)
{
    return constant->type.rank == 0 && *(const float *)constant->data == value;
}

static struct affine followed_by(struct bm_graph *g, struct affine a, const struct bm_node *n)
{
    bool negates = n->op == &bm_op_neg || (n->op == &bm_op_sub && n->in[0]->data);
    if (negates) {
        a.gain = bm_unary(g, &bm_op_neg, a.gain);
        a.offset = bm_unary(g, &bm_op_neg, a.offset);
    }
    if (n->op == &bm_op_neg)
        return a;
    struct bm_node *constant = smallest(g, constant_of(n));
    bool scales = n->op == &bm_op_mul || n->op == &bm_op_div;
    if (scales)
        a.gain = bm_binary(g, n->op, a.gain, constant);
    if (!scales || !is_scalar(a.offset, 0))
        a.offset = bm_binary(g, negates ? &bm_op_add : n->op, a.offset, constant);
    return a;
}

static bool varies_by_channel(const struct bm_node *constant)
{
    return bm_type_span(&constant->type, 0, MAX(constant->type.rank - 1, 0)) == 1;
}

/* An fc layer with a group for each channel. */
static struct bm_node *channel_layer(struct bm_graph *g, struct affine a)
{
    int64_t channels = bm_type_count(&a.gain->type);
    struct bm_node *rows =
        bm_reshape(g, a.x, BM_INTS(bm_type_count(&a.x->type) / channels, channels));
    struct bm_node *bias = bm_reshape(g, a.offset, BM_INTS(bm_type_count(&a.offset->type)));
    struct bm_node *y = BM_ADD(g, &bm_op_fconv, &(struct bm_conv){.groups = channels}, rows,
                               bm_reshape(g, a.gain, BM_INTS(1, channels)),
                               bm_broadcast(g, bias, BM_INTS(channels)));
    return bm_reshape(g, y, bm_shape(a.x));
}

static struct bm_node *written(struct bm_graph *g, struct affine a, const struct bm_node *n)
{
    struct bm_node *y = a.x = bm_broadcast(g, a.x, bm_shape(n));
    if (a.gain->type.rank > 0 && varies_by_channel(a.gain) && varies_by_channel(a.offset))
        return channel_layer(g, a);
    if (!is_scalar(a.gain, 1))
        y = bm_binary(g, &bm_op_mul, y, a.gain);
    return is_scalar(a.offset, 0) ? y : bm_binary(g, &bm_op_add, y, a.offset);
}

/* Whether n's constant, joined with those of a, makes none that is larger than both. */
static bool can_follow(struct affine a, const struct bm_node *n)
{
    if (n->op == &bm_op_neg || bm_is_uniform(constant_of(n)))
        return true;
    const struct bm_type *shape = &constant_of(n)->type;
    return (a.gain->type.rank == 0 || bm_same_shape(&a.gain->type, shape)) &&
           (a.offset->type.rank == 0 || bm_same_shape(&a.offset->type, shape));
}

static bool is_outside_tables(const struct bm_chain_link *link, const struct bm_node *n)
{
    return link->is_needed && !link->is_table && !n->data && bm_type_count(&n->type) > 0;
}

static bool restate_all(struct bm_graph *g)
{
    const struct bm_chain_link *links = bm_find_chains(g->ctx, g);
    BM_VISIT_NODES (n, g)
        if (is_outside_tables(&links[n->id], n))
            bm_rewrite(g, n, restated(g, n));
    return true;
}

/* Each step of a run of affine nodes is replaced by all the run so far, which leaves the step
 * before it unused. */
static bool merge_affine(struct bm_graph *g)
{
    const struct bm_chain_link *links = bm_find_chains(g->ctx, g);
    GHashTable *runs = bm_table(g->ctx, NULL, NULL); /* by the node that gives each, if used once */
    BM_VISIT_NODES (n, g) {
        if (!is_outside_tables(&links[n->id], n) || !bm_is_affine(n) || n->type.dtype != BM_F32 ||
            (n->n_in > 1 && is_infinite(constant_of(n))))
            continue;
        const struct affine *before = g_hash_table_lookup(runs, variable_of(n));
        struct affine a = {variable_of(n), bm_scalar(g, BM_F32, 1), bm_scalar(g, BM_F32, 0)};
        a = followed_by(g, before && can_follow(*before, n) ? *before : a, n);
        struct bm_node *y = written(g, a, n);
        if (n->uses == 1 && y != a.x)
            g_hash_table_insert(runs, y, bm_copy(g->ctx, &a, sizeof a));
        bm_rewrite(g, n, y);
    }
    return true;
}

bool bm_prepare_for_words(struct bm_graph *g)
{
    static const struct bm_pass restate = {"restate", .run = restate_all};
    static const struct bm_pass merge = {"merge-affine", .run = merge_affine};
    bm_sweep(g);
    return bm_split_transposed(g) && bm_run_pass(g, &restate) && bm_run_pass(g, &merge);
}
