/* Applying an operator as a front end found it. */
#include "ir/graph.h"

void *bm_op_default_attrs(struct bm_ctx *ctx, const struct bm_op *op)
{
    return op->defaults ? bm_copy(ctx, op->defaults, op->attrs_size)
                        : bm_alloc(ctx, 1, op->attrs_size);
}

bool bm_check_input_count(struct bm_graph *g, const struct bm_op *op, int count)
{
    int most = MAX(op->inputs, op->max_inputs);
    if (count >= op->inputs && count <= most)
        return true;
    const char *bound = most == op->inputs ? "" : count > most ? "at most " : "at least ";
    int wanted = count > most ? most : op->inputs;
    return BM_FAIL(g, "%s takes %s%d input%s, but has %d", op->name ? op->name : op->onnx, bound,
                   wanted, wanted == 1 ? "" : "s", count);
}

/* Room for every optional entry, so that `expand` hooks need not count. */
static struct bm_node **padded(struct bm_ctx *ctx, int count, int most)
{
    return BM_NEW(ctx, struct bm_node *, (size_t)(most == BM_VARIADIC ? count : MAX(count, most)));
}

bool bm_apply(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_op *op = use->op;
    int most_outputs = MAX(op->max_outputs, 1);
    if (!bm_check_input_count(g, op, use->n_in))
        return false;
    if (use->n_out < 1 || use->n_out > most_outputs)
        return BM_FAIL(g, "it has %d outputs, and can have from 1 to %d", use->n_out, most_outputs);

    struct bm_use whole = *use;
    whole.in = padded(g->ctx, use->n_in, op->max_inputs);
    whole.out = padded(g->ctx, use->n_out, most_outputs);
    if (!whole.attrs)
        whole.attrs = bm_op_default_attrs(g->ctx, op);
    for (int i = 0; i < use->n_in; i++) {
        bool required = i < op->inputs || !op->expand || op->max_inputs == BM_VARIADIC;
        if (!use->in[i] && required)
            return BM_FAIL(g, "input %d is omitted, but is required", i + 1);
        whole.in[i] = use->in[i];
    }

    int errors = g->ctx->errors;
    if (!op->expand)
        whole.out[0] = bm_add(g, op, whole.attrs, whole.n_in, whole.in);
    bool ok = (!op->expand || op->expand(g, &whole)) && g->ctx->errors == errors;
    assert(ok || g->ctx->errors > errors);
    for (int i = 0; i < use->n_out; i++)
        use->out[i] = whole.out[i];
    return ok;
}
