/* x * 1, x / 1, x - 0, relu(relu(x)), a cast to x's own type, a reduction over axes of size 1, and
 * a slice, pad, broadcast or concat that neither adds, drops nor reorders elements -> x
 *
 * Exact. x + 0 is not among them: it turns -0 into 0. */
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "passes/axes.h"
#include "passes/passes.h"

static bool is_all(const struct bm_node *c, double value)
{
    if (!c->data)
        return false;
    for (int64_t i = 0, count = bm_type_count(&c->type); i < count; i++) {
        double element = bm_load_real(c->data, c->type.dtype, i);
        if (element != value || signbit(element))
            return false;
    }
    return true;
}

static bool runs_backwards(const struct bm_node *slice)
{
    const struct bm_slice *a = slice->attrs;
    for (int i = 0; i < a->step.n; i++)
        if (a->step.v[i] < 0 && a->shape.v[i] > 1)
            return true;
    return false;
}

/* Given that input i has the result's type. */
static bool returns_input(const struct bm_node *n, int i)
{
    const struct bm_op *op = n->op;
    if (op == &bm_op_concat)
        return true;
    if (op == &bm_op_mul)
        return is_all(n->in[1 - i], 1);
    if (i > 0)
        return false;
    if (op == &bm_op_div || op == &bm_op_sub)
        return is_all(n->in[1], op == &bm_op_div);
    if (op == &bm_op_slice)
        return !runs_backwards(n);
    if (op == &bm_op_relu)
        return n->in[0]->op == op;
    return op == &bm_op_pad || op == &bm_op_broadcast || op == &bm_op_cast || bm_is_reduction(n);
}

static bool drop_identities(struct bm_graph *g, struct bm_node *n)
{
    for (int i = 0; i < n->n_in; i++)
        if (bm_same_type(&n->in[i]->type, &n->type) && returns_input(n, i))
            return bm_rewrite(g, n, n->in[i]);
    return false;
}

const struct bm_pass bm_pass_drop_identities = {
    .name = "drop_identities",
    .doc = "Removes operators that return an input unchanged.",
    .visit = drop_identities,
    .once = true,
};
