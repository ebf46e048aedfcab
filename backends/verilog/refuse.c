/* A node has hardware if the table of stages has a row for it, and its operands suit that. */
#include "backends/verilog/refuse.h"

#include "backends/verilog/stage.h"
#include "ops/integer/binary.h"
#include "ops/move/move.h"

/* Why a node has no hardware, or NULL. */
static const char *refusal(struct bm_ctx *ctx, const struct bm_node *n)
{
    if (bm_type_count(&n->type) == 0)
        return "it has no elements";
    for (int i = 0; i < n->n_in; i++)
        if (bm_type_count(&n->in[i]->type) == 0)
            return "an operand has no elements";
    if (n->op == &bm_op_connect)
        return NULL;
    const struct bm_stage_kind *kind = bm_kind_of(n);
    if (!kind)
        return bm_format(ctx, "it needs the operator %s", n->op->name);
    if (n->op == &bm_op_pad &&
        (!n->in[1]->data || bm_any_nonzero(((const struct bm_pad *)n->attrs)->between)))
        return "only a constant border can be added";
    if (n->op == &bm_op_gather && !n->in[1]->data)
        return "its indices are not constant";
    for (int i = 0; !kind->gather && i < n->n_in; i++)
        if (n->in[i] != bm_streamed_input(n) && !n->in[i]->data)
            return "only its first operand may vary";
    return NULL;
}

bool bm_check_hardware(const struct bm_graph *raw)
{
    struct bm_ctx *ctx = raw->ctx;
    int errors = ctx->errors;
    BM_FOR_NODES (n, raw) {
        const char *why = n->data ? NULL : refusal(ctx, n);
        if (why)
            bm_error(ctx, &n->loc, "this has no hardware: %s", why);
        else if (n->op == &bm_op_input && !n->uses)
            bm_error(ctx, &n->loc, "no output depends on this input");
    }
    for (int i = 0; i < raw->n_outputs; i++)
        if (raw->outputs[i].node->data)
            bm_error(ctx, BM_IN_FILE(raw->file), "the output '%s' depends on no input",
                     raw->outputs[i].name);
    return ctx->errors == errors;
}
