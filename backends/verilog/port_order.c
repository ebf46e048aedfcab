/* A transpose next to a port is free, so transposes are first carried there: then conv(x) + x adds
 * channels-last streams. A reshape can hide one from its port, as in a DepthToSpace that ends a
 * model:
 *
 *     reshape(transpose(x[N,H,W,C,r,r], [0,3,1,4,2,5]))
 *         -> transpose(reshape(transpose(x, [0,1,4,2,5,3])), [0,3,1,2])
 *
 * The port does the outer transpose, and the inner one buffers a row, where the first buffered the
 * whole tensor. A SpaceToDepth at an input is the same backwards. */
#include "backends/verilog/port_order.h"

#include "ops/move/move.h"
#include "passes/axes.h"
#include "passes/passes.h"
#include "passes/sink_transposes.h"

struct plan {
    int64_t order[BM_MAX_RANK],
        shape[BM_MAX_RANK];     /* the port's axes, and their sizes in that order */
    int64_t inner[BM_MAX_RANK]; /* the same words, as axes of the inner tensor */
};

/* Each of the port's axes is a run of those of `split`, whose axis i is axis place[i] inside. The
 * port's are put in the order of their outermost places. False if that gains nothing. */
static bool plan_order(const struct bm_type *port, const struct bm_type *split,
                       const int64_t *place, struct plan *plan)
{
    int first[BM_MAX_RANK + 1] = {0};
    int64_t keys[BM_MAX_RANK] = {0};
    bool moves = false;
    for (int axis = 0, next = 0; axis < port->rank; axis++) {
        int64_t size = 1;
        keys[axis] = port->dim[axis] > 1 ? BM_MAX_RANK : -1;
        for (; next < split->rank && (size < port->dim[axis] || axis == port->rank - 1); next++) {
            size *= split->dim[next];
            keys[axis] = split->dim[next] > 1 ? MIN(keys[axis], place[next]) : keys[axis];
        }
        if (size != port->dim[axis])
            return false;
        first[axis + 1] = next;
        int at = axis;
        for (; at > 0 && keys[plan->order[at - 1]] > keys[axis]; at--)
            plan->order[at] = plan->order[at - 1];
        plan->order[at] = axis;
        moves |= at < axis && size > 1;
    }
    for (int i = 0, count = 0; i < port->rank; i++) {
        plan->shape[i] = port->dim[plan->order[i]];
        for (int k = first[plan->order[i]]; k < first[plan->order[i] + 1]; k++)
            plan->inner[count++] = place[k];
    }
    return moves;
}

static void order_output(struct bm_graph *g, struct bm_node *y)
{
    struct bm_node *t = y->op == &bm_op_reshape && y->uses == 1 ? y->in[0] : NULL;
    struct plan plan = {0};
    if (!t || t->op != &bm_op_transpose || t->uses > 1 ||
        !plan_order(&y->type, &t->type, bm_perm_of(t).v, &plan))
        return;
    int64_t room[BM_MAX_RANK];
    g->cursor = y;
    g->loc = t->loc;
    struct bm_node *rows = bm_transpose(g, t->in[0], (struct bm_ints){t->type.rank, plan.inner});
    struct bm_node *streamed = bm_reshape(g, rows, (struct bm_ints){y->type.rank, plan.shape});
    bm_replace(g, y,
               bm_transpose(g, streamed,
                            bm_inverse_perm((struct bm_ints){y->type.rank, plan.order}, room)));
}

static void order_input(struct bm_graph *g, struct bm_node *t)
{
    const struct bm_node *split = t->op == &bm_op_transpose ? t->in[0] : NULL;
    struct bm_node *x =
        split && split->op == &bm_op_reshape && split->uses == 1 ? split->in[0] : NULL;
    int64_t room[BM_MAX_RANK];
    struct plan plan = {0};
    if (!x || x->op != &bm_op_input || x->uses > 1 ||
        !plan_order(&x->type, &split->type, bm_inverse_perm(bm_perm_of(t), room).v, &plan))
        return;
    int64_t shape[BM_MAX_RANK];
    for (int i = 0; i < t->type.rank; i++)
        shape[i] = t->type.dim[plan.inner[i]];
    g->cursor = t;
    g->loc = t->loc;
    struct bm_node *streamed = bm_transpose(g, x, (struct bm_ints){x->type.rank, plan.order});
    struct bm_node *rows = bm_reshape(g, streamed, (struct bm_ints){t->type.rank, shape});
    bm_replace(
        g, t,
        bm_transpose(g, rows, bm_inverse_perm((struct bm_ints){t->type.rank, plan.inner}, room)));
}

bool bm_order_ports(struct bm_graph *g)
{
    if (!bm_sink_transposes_to_ports(g))
        return false;
    bm_sweep(g);
    bm_pass_merge_duplicates.run(g);
    bm_sweep(g);
    BM_FOR_NODES (n, g)
        order_input(g, n);
    bm_sweep(g);
    for (int i = 0; i < g->n_outputs; i++)
        order_output(g, g->outputs[i].node);
    bm_sweep(g);
    return true;
}
