/* Channels' moments, and a gain and offset for each: one pass over the tensor apiece, and one for
 * each gradient. Whatever joins the two works on a value for each channel, and costs nothing. */
#include "ops/train/channel.h"

#include "ops/math/algebra.h"
#include "runtime/kernels/channel.h"

static const struct bm_attr channel_attrs[] = {{BM_ATTR(struct bm_along, axis)}, {0}};

static int axis_of(const struct bm_node *n)
{
    return (int)((const struct bm_along *)n->attrs)->axis;
}

static bool channel_infer(struct bm_graph *g, struct bm_node *n)
{
    if (!bm_infer_along(g, n, BM_FLOATS, ((const struct bm_along *)n->attrs)->axis))
        return false;
    if (bm_type_count(&n->type) == 0)
        return BM_FAIL(g, "%s needs at least one element", n->op->name);
    struct bm_type rows = BM_TYPE(BM_F32, 2, n->type.dim[axis_of(n)]);
    const struct bm_type *second = n->op == &bm_op_channel_affine ? &rows : &n->type;
    if (n->n_in > 1 && !bm_same_type(&n->in[1]->type, second))
        return BM_FAIL(g, "the second input is %s, but must be %s",
                       bm_type_text(g->ctx, &n->in[1]->type), bm_type_text(g->ctx, second));
    if (n->n_in > 2 && !bm_same_type(&n->in[2]->type, &n->type))
        return BM_FAIL(g, "the addend must be %s", bm_type_text(g->ctx, &n->type));
    if (n->op != &bm_op_channel_affine)
        n->type = rows;
    return true;
}

static void channel_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_channel_params p = {AROUND_AXIS(&n->in[0]->type, axis_of(n))};
    struct bm_ref y = bm_ref_of(plan, n), x = bm_ref_of(plan, n->in[0]);
    if (n->op == &bm_op_channel_moments) {
        BM_CALL(plan, channel_moments, &p, y, x);
    } else if (n->op == &bm_op_channel_affine) {
        struct bm_ref k = bm_ref_of(plan, n->in[1]);
        struct bm_ref addend = n->n_in > 2 ? bm_ref_of(plan, n->in[2]) : BM_NO_REF;
        if (k.block != x.block && addend.block != x.block)
            bm_allow_in_place(plan, n, n->in[0]);
        if (addend.block && k.block != addend.block && addend.block != x.block)
            bm_allow_in_place(plan, n, n->in[2]);
        BM_CALL(plan, channel_affine, &p, y, x, k, addend);
    } else {
        BM_CALL(plan, channel_affine_grad, &p, y, x, bm_ref_of(plan, n->in[1]));
    }
}

struct bm_node *bm_channel_affine(struct bm_graph *g, struct bm_node *x, int axis,
                                  struct bm_node *offset, struct bm_node *gain)
{
    struct bm_node *k = bm_concat(g, 0, 2, (struct bm_node *[]){offset, gain});
    return BM_ADD(g, &bm_op_channel_affine, &(struct bm_along){axis}, x, k);
}

static struct bm_node *row(struct bm_graph *g, struct bm_node *rows, int i)
{
    return bm_slice_axis(g, rows, 0, i, 1);
}

/* dx = (d mean + 2 (x - mean) d variance) / count. */
static struct bm_node *moments_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                    G_GNUC_UNUSED int input)
{
    dy = times(g, dy, (double)n->type.dim[1] / (double)bm_type_count(&n->in[0]->type));
    struct bm_node *gain = times(g, row(g, dy, 1), 2);
    return bm_channel_affine(g, n->in[0], axis_of(n),
                             sub(g, row(g, dy, 0), mul(g, gain, row(g, n, 0))), gain);
}

const struct bm_op bm_op_channel_moments = {
    .name = "channel_moments",
    .doc = "The mean and the variance at each index of an axis, as two rows.",
    .inputs = 1,
    BM_ATTRS(struct bm_along, channel_attrs),
    .infer = channel_infer,
    .lower = channel_lower,
    .grad = moments_grad,
    EXAMPLES("input x: f32[3,17]; output channel_moments(x, axis=1)",
             "input x: f32[2,2,7]; output channel_moments(x, axis=1)"),
};

const struct bm_op bm_op_channel_affine_grad = {
    .name = "channel_affine_grad",
    .doc = "From x and dy: the gradient at channel_affine's two rows.",
    .inputs = 2,
    BM_ATTRS(struct bm_along, channel_attrs),
    .infer = channel_infer,
    .lower = channel_lower,
    EXAMPLES("input x: f32[33,7]; input dy: f32[33,7]; output channel_affine_grad(x, dy, axis=1)"),
};

static struct bm_node *affine_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                   int input)
{
    if (input == 2)
        return dy;
    if (input == 1)
        return BM_ADD(g, &bm_op_channel_affine_grad, n->attrs, n->in[0], dy);
    struct bm_node *zeros = bm_const_fill(g, BM_TYPE(BM_F32, 1, n->in[1]->type.dim[1]), 0);
    return bm_channel_affine(g, dy, axis_of(n), zeros, row(g, n->in[1], 1));
}

const struct bm_op bm_op_channel_affine = {
    .name = "channel_affine",
    .doc = "From x and two rows: an offset plus a gain times x, at each index of an axis.",
    .inputs = 2,
    .max_inputs = 3,
    BM_ATTRS(struct bm_along, channel_attrs),
    .infer = channel_infer,
    .lower = channel_lower,
    .grad = affine_grad,
    EXAMPLES("input x: f32[33,17]; input k: f32[2,17]; output channel_affine(x, k, axis=1)",
             "input x: f32[3,2,17]; input k: f32[2,2]; output channel_affine(x, k, axis=1)",
             "input x: f32[3,2,17]; input k: f32[2,2]; input a: f32[3,2,17];"
             "output channel_affine(x, k, a, axis=1)"),
};
