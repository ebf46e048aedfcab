/* Rounding to one bit, with a straight-through gradient. */
#include "ops/train/binarise.h"

#include <math.h>

#include "ops/lower.h"
#include "runtime/kernels/binarise.h"

static const struct bm_attr binarise_attrs[] = {
    {BM_ATTR(struct bm_binarise, at)},
    {BM_ATTR(struct bm_binarise, low)},
    {BM_ATTR(struct bm_binarise, width)},
    {0},
};

static bool binarise_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_binarise *a = n->attrs;
    const struct bm_type *x = &n->in[0]->type;
    if (x->dtype != BM_F32 || !bm_same_type(x, &n->in[n->n_in - 1]->type))
        return BM_FAIL(g, "%s takes f32 tensors of one shape", n->op->name);
    if (!isfinite(a->at) || !isfinite(a->width) || a->width < 0 || (a->low != 0 && a->low != -1))
        return BM_FAIL(g, "at must be finite, width finite and not negative, and low 0 or -1");
    if (n->n_in == 2 && a->width == 0)
        return BM_FAIL(g, "the width must be positive");
    return bm_infer_same(g, n);
}

static void binarise_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_binarise *a = n->attrs;
    struct bm_binarise_params p = {(int32_t)bm_type_count(&n->type), a->at, a->low, a->width};
    struct bm_ref y = bm_ref_of(plan, n), x = bm_ref_of(plan, n->in[0]);
    bm_allow_in_place(plan, n, n->in[n->n_in - 1]);
    if (n->n_in == 1)
        BM_CALL(plan, binarise, &p, y, x);
    else
        BM_CALL(plan, binarise_grad, &p, y, x, bm_ref_of(plan, n->in[1]));
}

const struct bm_op bm_op_binarise_grad = {
    .name = "binarise_grad",
    .doc = "The gradient of binarise, given its input and the gradient at its result.",
    .inputs = 2,
    BM_ATTRS(struct bm_binarise, binarise_attrs),
    .infer = binarise_infer,
    .lower = binarise_lower,
    .examples = (const char *const[]){"input x: f32[17]; input dy: f32[17];"
                                      "output binarise_grad(x, dy, at=0.25, width=0.5)",
                                      NULL},
};

static struct bm_node *binarise_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                     G_GNUC_UNUSED int input)
{
    const struct bm_binarise *a = n->attrs;
    return a->width > 0 ? BM_ADD(g, &bm_op_binarise_grad, a, n->in[0], dy) : dy;
}

const struct bm_op bm_op_binarise = {
    .name = "binarise",
    .doc = "1 from a threshold up, and else 0 or -1, for training: its gradient ignores the jump.",
    .inputs = 1,
    BM_ATTRS(struct bm_binarise, binarise_attrs),
    .infer = binarise_infer,
    .lower = binarise_lower,
    .grad = binarise_grad,
    .traits = BM_ELEMENTWISE | BM_STRAIGHT_THROUGH | BM_NO_FOLD,
    .examples = (const char *const[]){"input x: f32[17]; output binarise(x, at=0.25, width=0.5)",
                                      "input x: f32[7]; output binarise(x, low=-1)", NULL},
};
