/* Rebuilds a graph for another number of samples.
 *
 * Every tensor that depends on an input has its samples a fixed number of elements apart, which a
 * reshape cannot change. That stride says which axis holds them, perhaps joined with others, and
 * the new tensor has that axis scaled. An operator that acts along it mixes samples.
 *
 * With one sample baked in, nothing can mix, and nothing says where the samples belong. They are
 * then kept outermost, and an operator that acts along the first axis gets a new one before it. */
#include "passes/rebatch.h"

#include <inttypes.h>

#include "ops/integer/binary.h"
#include "ops/layer/conv.h"
#include "ops/move/move.h"
#include "passes/axes.h"

/* What became of a node. */
struct twin {
    struct bm_node *node;
    bool has_samples;
    int axis;       /* that holds them, in the old shape */
    int64_t within; /* positions along that axis from one sample to the next */
};

struct rebatch {
    struct bm_graph *g; /* the new one */
    int64_t old_samples, samples;
    struct twin *twins; /* by the old id */
};

static const struct twin *twin_of(const struct rebatch *r, const struct bm_node *n)
{
    return &r->twins[n->id];
}

static struct twin refuse(const struct rebatch *r, const char *reason)
{
    BM_FAIL(r->g, "cannot change the batch from %" PRId64 " to %" PRId64 " samples: %s",
            r->old_samples, r->samples, reason);
    return (struct twin){0};
}

static struct twin mixes(const struct rebatch *r)
{
    return refuse(r, "this node mixes samples, or treats them differently");
}

static struct bm_type scaled(const struct rebatch *r, const struct bm_type *type, int axis)
{
    if (type->rank == 0)
        return BM_TYPE(type->dtype, r->samples);
    struct bm_type result = *type;
    result.dim[axis] = type->dim[axis] / r->old_samples * r->samples;
    return result;
}

/* The twin of n, given a node with the right elements in the right order. */
static struct twin shaped(const struct rebatch *r, const struct bm_node *n, struct bm_node *node,
                          int axis, int64_t within)
{
    struct bm_type type = scaled(r, &n->type, axis);
    node = bm_reshape_merged(r->g, node, (struct bm_ints){type.rank, type.dim});
    return (struct twin){node, true, axis, within};
}

static struct twin outermost(const struct rebatch *r, const struct bm_node *n, struct bm_node *node)
{
    return shaped(r, n, node, 0, n->type.rank ? n->type.dim[0] / r->old_samples : 1);
}

static struct bm_node **twin_inputs(const struct rebatch *r, const struct bm_node *n)
{
    struct bm_node **in = BM_NEW(r->g->ctx, struct bm_node *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++)
        in[i] = twin_of(r, n->in[i])->node;
    return in;
}

/* The first input from `start` on that has samples, or n->n_in. */
static int find_samples(const struct rebatch *r, const struct bm_node *n, int start)
{
    while (start < n->n_in && !twin_of(r, n->in[start])->has_samples)
        start++;
    return start;
}

static struct twin rebatch_reshape(const struct rebatch *r, const struct bm_node *n)
{
    const struct twin *x = twin_of(r, n->in[0]);
    if (r->old_samples == 1)
        return outermost(r, n, x->node);
    const struct bm_type *from = &n->in[0]->type, *to = &n->type;
    int64_t stride = x->within * bm_type_span(from, x->axis + 1, from->rank);
    for (int axis = 0; axis < to->rank && stride; axis++) {
        int64_t step = bm_type_span(to, axis + 1, to->rank);
        if (step && stride % step == 0 && to->dim[axis] % (stride / step * r->old_samples) == 0)
            return shaped(r, n, x->node, axis, stride / step);
    }
    return mixes(r);
}

/* Input i with a new first axis: the samples, or 1. */
static struct bm_node *lifted_input(const struct rebatch *r, const struct bm_node *n, int i)
{
    const struct twin *x = twin_of(r, n->in[i]);
    int64_t dim[BM_MAX_RANK + 1] = {x->has_samples ? r->samples : 1};
    memcpy(dim + 1, n->in[i]->type.dim, sizeof n->type.dim);
    struct bm_ints shape = {n->in[i]->type.rank + 1, dim};
    struct bm_node *lifted = bm_reshape_merged(r->g, x->node, shape);
    dim[0] = r->samples;
    return n->op == &bm_op_concat ? bm_broadcast(r->g, lifted, shape) : lifted;
}

/* Only for one old sample. The first `count` inputs get the new axis. */
static struct twin lift(const struct rebatch *r, const struct bm_node *n, int count)
{
    struct bm_node **in = twin_inputs(r, n);
    for (int i = 0; i < count; i++)
        in[i] = lifted_input(r, n, i);
    int64_t axes[BM_MAX_RANK + 1];
    struct bm_ints list = {n->in[0]->type.rank + 1, axes};
    for (int i = 0; i < list.n; i++)
        axes[i] = n->op != &bm_op_transpose ? i - 1 : i ? bm_perm_of(n).v[i - 1] + 1 : 0;
    struct bm_node *node = n->op == &bm_op_transpose ? bm_transpose(r->g, in[0], list)
                           : n->op == &bm_op_gather
                               ? bm_gather(r->g, in[0], in[1], bm_axis_of(n) + 1)
                           : bm_aligned_inputs(n) ? bm_add_on_axes(r->g, n, list, in)
                                                  : bm_add_like(r->g, n, in);
    return outermost(r, n, node);
}

static struct twin lift_or_refuse(const struct rebatch *r, const struct bm_node *n, int count)
{
    return r->old_samples == 1 ? lift(r, n, count) : mixes(r);
}

static bool is_uniform_along(const struct bm_node *c, int axis)
{
    size_t run =
        (size_t)bm_type_span(&c->type, axis + 1, c->type.rank) * bm_dtype_size(c->type.dtype);
    size_t block = run * (size_t)c->type.dim[axis];
    const char *data = c->data;
    for (size_t at = 0; data && at < bm_type_bytes(&c->type); at += block)
        if (memcmp(data + at, data + at + run, block - run) != 0)
            return false;
    return data && block;
}

/* Input i, ready to meet `first`, the input that has the samples. NULL if they disagree. */
static struct bm_node *beside(const struct rebatch *r, const struct bm_node *n, int i,
                              const struct bm_node *first)
{
    const struct bm_node *old = n->in[i];
    const struct twin *x = twin_of(r, old), *lead = twin_of(r, first);
    int axis = lead->axis;
    if (x->has_samples) {
        bool agree = x->axis == axis && x->within == lead->within &&
                     old->type.dim[axis] == first->type.dim[axis];
        return agree ? x->node : NULL;
    }
    bool is_rows_of_product = n->op == &bm_op_matmul && axis == n->type.rank - 2;
    if (is_rows_of_product || (old->type.dim[axis] == 1 && n->op != &bm_op_concat))
        return x->node;
    if (old->type.dim[axis] != first->type.dim[axis] || !is_uniform_along(old, axis))
        return NULL;
    struct bm_node *one = bm_slice_axis(r->g, x->node, axis, 0, 1);
    struct bm_type all = scaled(r, &old->type, axis);
    return n->op == &bm_op_concat ? bm_broadcast(r->g, one, (struct bm_ints){all.rank, all.dim})
                                  : one;
}

/* Whether n works on the rows of its first input alone. */
static bool is_along_last(const struct bm_node *n)
{
    return n->op == &bm_op_qsoftmax || n->op == &bm_op_qlogsoftmax || n->op == &bm_op_connect;
}

static bool acts_along_samples(const struct rebatch *r, const struct bm_node *n, int axis)
{
    if (n->op == &bm_op_matmul)
        return axis >= n->type.rank - (twin_of(r, n->in[1])->has_samples ? 2 : 1);
    if (is_along_last(n))
        return axis == n->type.rank - 1;
    return bm_acts_along(n, axis);
}

/* An operator whose first `count` inputs line up with its result. */
static struct twin rebatch_aligned(const struct rebatch *r, const struct bm_node *n, int count)
{
    const struct bm_node *first = n->in[find_samples(r, n, 0)];
    const struct twin *lead = twin_of(r, first);
    if (n->type.rank == 0 || acts_along_samples(r, n, lead->axis))
        return lift_or_refuse(r, n, count);
    struct bm_node **in = twin_inputs(r, n);
    for (int i = 0; i < count; i++)
        if (!(in[i] = beside(r, n, i, first)))
            return lift_or_refuse(r, n, count);
    int64_t same[BM_MAX_RANK];
    for (int i = 0; i < n->type.rank; i++)
        same[i] = i;
    struct bm_node *node = bm_aligned_inputs(n)
                               ? bm_add_on_axes(r->g, n, (struct bm_ints){n->type.rank, same}, in)
                               : bm_add_like(r->g, n, in);
    return (struct twin){node, true, lead->axis, lead->within};
}

/* The operator as it is, where the samples of `x` end up along `axis`. */
static struct twin unchanged(const struct rebatch *r, const struct bm_node *n, const struct twin *x,
                             int axis)
{
    return (struct twin){bm_add_like(r->g, n, twin_inputs(r, n)), true, axis, x->within};
}

static struct twin rebatch_transpose(const struct rebatch *r, const struct bm_node *n)
{
    const struct twin *x = twin_of(r, n->in[0]);
    int64_t place[BM_MAX_RANK] = {-1};
    bm_inverse_perm(bm_perm_of(n), place);
    if (r->old_samples == 1 && place[0] != 0)
        return lift(r, n, 1);
    return unchanged(r, n, x, (int)place[x->axis]);
}

static struct twin rebatch_gather(const struct rebatch *r, const struct bm_node *n)
{
    const struct twin *x = twin_of(r, n->in[0]), *indices = twin_of(r, n->in[1]);
    int axis = bm_axis_of(n), added = n->in[1]->type.rank - 1;
    if (!indices->has_samples)
        return x->axis == axis ? lift_or_refuse(r, n, 1)
                               : unchanged(r, n, x, x->axis + (x->axis > axis ? added : 0));
    if (x->has_samples || (r->old_samples == 1 && axis != 0))
        return refuse(r, "this node's indices depend on the sample");
    struct twin picked = unchanged(r, n, indices, axis + indices->axis);
    return added < 0 ? outermost(r, n, picked.node) : picked;
}

static struct twin rebatch_node(const struct rebatch *r, const struct bm_node *n)
{
    if (find_samples(r, n, 0) == n->n_in)
        return (struct twin){.node = bm_add_like(r->g, n, twin_inputs(r, n))};
    if (n->op == &bm_op_reshape)
        return rebatch_reshape(r, n);
    if (n->op == &bm_op_transpose)
        return rebatch_transpose(r, n);
    if (n->op == &bm_op_gather)
        return rebatch_gather(r, n);
    bool slides = n->op->traits & (BM_LAYER | BM_WINDOWED) || n->op == &bm_op_fconv_transposed;
    int count = n->op == &bm_op_matmul ? 2 : slides || is_along_last(n) ? 1 : bm_aligned_inputs(n);
    if (count == 0)
        return refuse(r, bm_format(r->g->ctx, "%s is built for a fixed batch", n->op->name));
    if (find_samples(r, n, count) < n->n_in)
        return refuse(r, "this node's parameters depend on the sample");
    if (!slides)
        return rebatch_aligned(r, n, count);
    const struct twin *x = twin_of(r, n->in[0]);
    return x->axis == 0 ? unchanged(r, n, x, 0) : mixes(r);
}

static bool add_input(struct rebatch *r, const struct bm_node *n)
{
    r->g->loc = n->loc;
    if (n->type.rank == 0 || n->type.dim[0] != r->old_samples || r->old_samples == 0)
        return BM_FAIL(r->g, "the input is %s, but every input must start with the same batch",
                       bm_type_text(r->g->ctx, &n->type));
    struct bm_node *input = bm_add_input(r->g, n->loc.node, scaled(r, &n->type, 0));
    r->twins[n->id] = (struct twin){input, true, 0, 1};
    return input != NULL;
}

/* An output with no batch axis of its own gets one. */
static bool add_output(const struct rebatch *r, const struct bm_output *output)
{
    const struct bm_node *n = output->node;
    const struct twin *y = twin_of(r, n);
    r->g->loc = n->loc;
    bool starts_with_batch = n->type.rank > 0 && n->type.dim[0] == r->old_samples;
    if (r->old_samples > 1 && (!y->has_samples || y->axis != 0 || !starts_with_batch))
        return BM_FAIL(r->g, "the output '%s' is %s, but must start with the %" PRId64 " samples",
                       output->name, bm_type_text(r->g->ctx, &n->type), r->old_samples);
    int64_t dim[BM_MAX_RANK + 1];
    memcpy(dim + !starts_with_batch, n->type.dim, sizeof n->type.dim);
    dim[0] = r->samples;
    struct bm_ints shape = {n->type.rank + !starts_with_batch, dim};
    struct bm_node *port =
        y->has_samples ? bm_reshape(r->g, y->node, shape) : bm_broadcast(r->g, y->node, shape);
    if (port)
        bm_add_output(r->g, output->name, port);
    return port != NULL;
}

struct bm_graph *bm_rebatch(struct bm_ctx *ctx, const struct bm_graph *g, int64_t samples)
{
    assert(samples > 0 && !g->isa);
    g_autofree struct twin *twins = g_new0(struct twin, (size_t)g->n_ids + 1);
    int64_t old_samples = g->n_inputs ? g->inputs[0]->type.dim[0] : 1;
    struct rebatch r = {bm_graph_like(ctx, g), old_samples, samples, twins};
    for (int i = 0; i < g->n_inputs; i++)
        if (!add_input(&r, g->inputs[i]))
            return NULL;
    BM_FOR_NODES (n, g) {
        if (n->op == &bm_op_input)
            continue;
        r.g->loc = n->loc;
        twins[n->id] = rebatch_node(&r, n);
        if (!twins[n->id].node)
            return NULL;
    }
    for (int i = 0; i < g->n_outputs; i++)
        if (!add_output(&r, &g->outputs[i]))
            return NULL;
    bm_sweep(r.g);
    r.g->loc = (struct bm_loc){.file = g->file};
    return r.g;
}
