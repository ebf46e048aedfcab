/* Rounding to a number format, with a straight-through gradient. */
#include "runtime/kernels/snap.h"

#include "ops/lower.h"
#include "ops/train/train_ops.h"

static const struct bm_attr snap_attrs[] = {
    {BM_ATTR(struct bm_snap, step), .required = true},
    {BM_ATTR(struct bm_snap, low), .required = true},
    {BM_ATTR(struct bm_snap, high), .required = true},
    {0},
};

static bool snap_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_snap *a = n->attrs;
    const struct bm_type *x = &n->in[0]->type;
    if (x->dtype != BM_F32 || !bm_same_type(x, &n->in[n->n_in - 1]->type))
        return BM_FAIL(g, "%s takes f32 tensors of one shape", n->op->name);
    if (!(a->step > 0) || a->low > a->high)
        return BM_FAIL(g, "the step must be positive, and low no more than high");
    return bm_infer_same(g, n);
}

static void snap_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_snap *a = n->attrs;
    struct bm_snap_params p = {(int32_t)bm_type_count(&n->type), a->step, (float)a->low,
                               (float)a->high};
    struct bm_ref y = bm_ref_of(plan, n), x = bm_ref_of(plan, n->in[0]);
    bm_allow_in_place(plan, n, n->in[n->n_in - 1]);
    if (n->n_in == 1)
        BM_CALL(plan, snap, &p, y, x);
    else
        BM_CALL(plan, snap_grad, &p, y, x, bm_ref_of(plan, n->in[1]));
}

const struct bm_op bm_op_snap_grad = {
    .name = "snap_grad",
    .doc = "The gradient of snap, given its input and the gradient at its result.",
    .inputs = 2,
    BM_ATTRS(struct bm_snap, snap_attrs),
    .infer = snap_infer,
    .lower = snap_lower,
    .examples = (const char *const[]){"input x: f32[17]; input dy: f32[17];"
                                      "output snap_grad(x, dy, step=0.125, low=-3, high=4)",
                                      NULL},
};

static struct bm_node *snap_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                 G_GNUC_UNUSED int input)
{
    return BM_ADD(g, &bm_op_snap_grad, n->attrs, n->in[0], dy);
}

const struct bm_op bm_op_snap = {
    .name = "snap",
    .doc = "Rounds to a number format, for tuning: its gradient ignores the rounding.",
    .inputs = 1,
    BM_ATTRS(struct bm_snap, snap_attrs),
    .infer = snap_infer,
    .lower = snap_lower,
    .grad = snap_grad,
    .traits = BM_STRAIGHT_THROUGH,
    .examples =
        (const char *const[]){"input x: f32[17]; output snap(x, step=0.125, low=-3, high=4)", NULL},
};
