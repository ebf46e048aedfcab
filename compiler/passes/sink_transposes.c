/* op(transpose(x), y) -> transpose(op(x, transpose_back(y))), with op's axes renumbered
 *
 * Exact, but for the order of sums: these operators do not care what their axes are called. Front
 * ends wrap each layer in transposes; carried down the graph, the one after a layer meets the one
 * before the next, and they cancel. Constants are transposed here and now.
 *
 * One walk is enough, since a transpose that has passed a node is what that node's users find. A
 * second might push back the transposes that the first added. */
#include "passes/sink_transposes.h"

#include "ops/integer/integer.h"
#include "ops/move/move.h"
#include "passes/axes.h"
#include "passes/passes.h"

/* What lies below a node. */
struct outlook {
    bool is_output;
    bool meets_transpose; /* through operators that let one pass */
};

static struct outlook *look_ahead(const struct bm_graph *g)
{
    struct outlook *outlook = g_new0(struct outlook, (size_t)g->n_ids + 1);
    for (int i = 0; i < g->n_outputs; i++)
        outlook[g->outputs[i].node->id].is_output = true;
    for (const struct bm_node *n = g->last; n; n = n->prev) {
        int open = n->op == &bm_op_transpose        ? 1
                   : outlook[n->id].meets_transpose ? bm_aligned_inputs(n)
                                                    : 0;
        for (int i = 0; i < open; i++)
            outlook[n->in[i]->id].meets_transpose = true;
    }
    return outlook;
}

/* How many elements a transpose has to move. */
static int64_t work(const struct bm_type *x, struct bm_ints perm)
{
    return bm_transpose_is_view(x, perm) ? 0 : bm_type_count(x);
}

/* The transpose among the first `count` inputs that costs most, or NULL. */
static const struct bm_node *costliest_transpose(const struct bm_node *n, int count)
{
    const struct bm_node *found = NULL;
    int64_t most = -1;
    for (int i = 0; i < count; i++) {
        const struct bm_node *x = n->in[i];
        int64_t cost = x->op == &bm_op_transpose ? work(&x->in[0]->type, bm_perm_of(x)) : -1;
        if (cost > most) {
            most = cost;
            found = x;
        }
    }
    return found;
}

static bool adds_work(const struct bm_node *n, int count, struct bm_ints back, bool inputs_are_free)
{
    for (int i = 0; i < count; i++) {
        const struct bm_node *x = n->in[i];
        bool is_free =
            x->data || x->op == &bm_op_transpose || (inputs_are_free && x->op == &bm_op_input);
        if (!is_free && work(&x->type, back))
            return true;
    }
    return false;
}

static struct bm_node *through_aligned(struct bm_graph *g, const struct bm_node *n,
                                       struct outlook outlook, bool inputs_are_free)
{
    int count = bm_aligned_inputs(n);
    const struct bm_node *transpose = costliest_transpose(n, count);
    /* An integer model's outputs come straight from a dequantize. */
    if (!transpose || (n->op == &bm_op_dequantize && outlook.is_output))
        return NULL;
    int64_t room[BM_MAX_RANK];
    struct bm_ints perm = bm_perm_of(transpose), back = bm_inverse_perm(perm, room);
    bool may_pay = outlook.meets_transpose && work(&transpose->in[0]->type, perm);
    if (!may_pay && adds_work(n, count, back, inputs_are_free))
        return NULL;
    struct bm_node **in = BM_NEW(g->ctx, struct bm_node *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++)
        in[i] = i < count ? bm_transpose_merged(g, n->in[i], back) : n->in[i];
    return bm_transpose(g, bm_add_on_axes(g, n, back, in), perm);
}

/* The gathered axis becomes as many as the indices have. */
static struct bm_node *through_gather(struct bm_graph *g, const struct bm_node *n)
{
    struct bm_ints old = bm_perm_of(n->in[0]);
    int axis = (int)old.v[bm_axis_of(n)], width = n->in[1]->type.rank, rank = 0;
    int64_t perm[BM_MAX_RANK];
    for (int i = 0; i < old.n; i++) {
        if (old.v[i] != axis)
            perm[rank++] = old.v[i] + (old.v[i] > axis ? width - 1 : 0);
        for (int k = 0; old.v[i] == axis && k < width; k++)
            perm[rank++] = axis + k;
    }
    struct bm_node *gathered = bm_gather(g, n->in[0]->in[0], n->in[1], axis);
    return bm_transpose(g, gathered, (struct bm_ints){rank, perm});
}

/* Possible if the reshape joins only axes that are neighbours before the transpose too. */
static struct bm_node *through_reshape(struct bm_graph *g, const struct bm_node *n)
{
    const struct bm_node *transpose = n->in[0];
    struct bm_factors f;
    if (!bm_factorise(&transpose->type, &n->type, &f))
        return NULL;
    int64_t order[BM_MAX_RANK], perm[BM_MAX_RANK], dim[BM_MAX_RANK];
    bm_order_factors(&f, f.before, bm_perm_of(transpose).v, order);
    for (int i = 0, k = 0; i < n->type.rank; i++) {
        int axis = i; /* those of size 1 stay where they are */
        if (n->type.dim[i] != 1) {
            axis = f.after[order[k]];
            for (k++; k < f.n && f.after[order[k]] == axis; k++)
                if (order[k] != order[k - 1] + 1)
                    return NULL;
            for (int later = k; later < f.n; later++)
                if (f.after[order[later]] == axis)
                    return NULL;
        }
        perm[axis] = i;
        dim[i] = n->type.dim[axis];
    }
    struct bm_node *x = bm_reshape_merged(g, transpose->in[0], (struct bm_ints){n->type.rank, dim});
    return bm_transpose(g, x, (struct bm_ints){n->type.rank, perm});
}

static struct bm_node *sunk(struct bm_graph *g, const struct bm_node *n, struct outlook outlook,
                            bool inputs_are_free)
{
    if (n->n_in && n->in[0]->op == &bm_op_transpose) {
        if (n->op == &bm_op_transpose)
            return bm_transpose_merged(g, n->in[0], bm_perm_of(n));
        if (n->op == &bm_op_reshape)
            return through_reshape(g, n);
        if (n->op == &bm_op_gather)
            return through_gather(g, n);
    }
    return through_aligned(g, n, outlook, inputs_are_free);
}

static bool sink(struct bm_graph *g, bool inputs_are_free)
{
    int errors = g->ctx->errors;
    g_autofree struct outlook *outlook = look_ahead(g);
    BM_VISIT_NODES (n, g)
        if (!bm_rewrite(g, n, sunk(g, n, outlook[n->id], inputs_are_free)) &&
            g->ctx->errors > errors)
            return false;
    return true;
}

static bool sink_transposes(struct bm_graph *g)
{
    return sink(g, false);
}

bool bm_sink_transposes_to_ports(struct bm_graph *g)
{
    return sink(g, true);
}

const struct bm_pass bm_pass_sink_transposes = {
    .name = "sink_transposes",
    .doc = "Carries transposes down the graph until they cancel.",
    .run = sink_transposes,
};
