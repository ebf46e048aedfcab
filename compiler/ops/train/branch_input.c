/* What a BM layer reads while it is tuned. As with branch_sum, one kernel finds both gradients. */
#include "runtime/kernels/branch_input.h"

#include "ops/math/algebra.h"
#include "ops/train/train_ops.h"

enum { X, COEFFICIENTS, PLACE, INPUTS };

static const struct bm_attr input_attrs[] = {
    {BM_ATTR(struct bm_branch_input, padded), .required = true},
    {BM_ATTR(struct bm_branch_input, octave)},
    {BM_ATTR(struct bm_branch_input, high)},
    {0},
};

#define EXAMPLE "input x: f32[2,3,16]; input k: f32[2,3]; place = i32[2] {1, 3};"

static bool places_ascend(const struct bm_node *place, int64_t pixels, int64_t padded)
{
    if (!place->data || !bm_same_type(&place->type, &BM_TYPE(BM_I32, pixels)))
        return false;
    const int32_t *at = place->data;
    for (int64_t j = 0; j < pixels; j++)
        if (at[j] <= (j ? at[j - 1] : -1) || at[j] >= padded)
            return false;
    return true;
}

static bool input_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_branch_input *a = n->attrs;
    struct bm_node *const *in = n->in + n->n_in - INPUTS;
    const struct bm_type *x = &in[X]->type;
    if (x->dtype != BM_F32 || x->rank != 3 || x->dim[2] % BM_SAMPLE_LANES || !bm_type_count(x))
        return BM_FAIL(g, "x must be f32[pixels, channels, a multiple of %d], but is %s",
                       BM_SAMPLE_LANES, bm_type_text(g->ctx, x));
    if (!bm_same_type(&in[COEFFICIENTS]->type, &BM_TYPE(BM_F32, 2, x->dim[1])))
        return BM_FAIL(g, "the offsets and gains must be f32[2, channels]");
    if (a->padded > INT32_MAX || !places_ascend(in[PLACE], x->dim[0], a->padded))
        return BM_FAIL(g, "each pixel needs a constant i32 place, ascending and below `padded`");
    if (a->octave < 0 || a->octave > BM_MAX_OCTAVE)
        return BM_FAIL(g, "octave must be from 0 to %d", BM_MAX_OCTAVE);
    n->type = BM_TYPE(BM_F32, a->padded * x->dim[1], x->dim[2]);
    return n->n_in == INPUTS || bm_infer_both_gradients(g, n, bm_type_count(x) + 2 * x->dim[1]);
}

static void input_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_branch_input *a = n->attrs;
    struct bm_node *const *in = n->in + n->n_in - INPUTS;
    const int64_t *dim = in[X]->type.dim;
    struct bm_branch_input_params p = {(int32_t)dim[0], (int32_t)a->padded, (int32_t)dim[1],
                                       (int32_t)dim[2], (int32_t)a->octave, a->high};
    struct bm_ref result = bm_ref_of(plan, n), x = bm_ref_of(plan, in[X]);
    struct bm_ref k = bm_ref_of(plan, in[COEFFICIENTS]), place = bm_ref_of(plan, in[PLACE]);
    if (n->n_in == INPUTS) {
        BM_CALL(plan, branch_input, &p, result, x, k, place);
        return;
    }
    BM_CALL(plan, branch_input_grad, &p, result, bm_ref_at(result, bm_type_bytes(&in[X]->type)),
            bm_ref_scratch(plan, bm_type_bytes(&in[COEFFICIENTS]->type) * BM_SAMPLE_LANES),
            bm_ref_of(plan, n->in[0]), x, k, place);
}

const struct bm_op bm_op_branch_input_grad = {
    .name = "branch_input_grad",
    .doc = "The gradients of branch_input at x and at its two rows, end to end.",
    .inputs = 1 + INPUTS,
    BM_ATTRS(struct bm_branch_input, input_attrs),
    .infer = input_infer,
    .lower = input_lower,
    EXAMPLES(EXAMPLE "input dy: f32[15,16]; output branch_input_grad(dy, x, k, place, padded=5)"),
};

static struct bm_node *input_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                  int input)
{
    return bm_one_of_both_gradients(g, &bm_op_branch_input_grad, n->attrs, n, dy, input);
}

const struct bm_op bm_op_branch_input = {
    .name = "branch_input",
    .doc = "A gain and an offset for each channel, then relu, rounding and padding, for tuning.",
    .inputs = INPUTS,
    BM_ATTRS(struct bm_branch_input, input_attrs),
    .infer = input_infer,
    .lower = input_lower,
    .grad = input_grad,
    EXAMPLES(EXAMPLE "output branch_input(x, k, place, padded=5)"),
};
