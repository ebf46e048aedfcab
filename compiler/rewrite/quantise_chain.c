/* Finding chains, and computing them by folding constants, so that every operator that has a kernel
 * has a table too. */
#include "rewrite/quantise_chain.h"

#include "exec/program.h"
#include "ops/math/math.h"

/* A longer chain is cut, which bounds the recursion and the work for each table. */
enum { MAX_DEPTH = 64 };

bool bm_is_uniform(const struct bm_node *constant)
{
    size_t size = bm_dtype_size(constant->type.dtype);
    size_t bytes = bm_type_bytes(&constant->type);
    return bytes > 0 &&
           memcmp(constant->data, (const char *)constant->data + size, bytes - size) == 0;
}

bool bm_is_clip(const struct bm_node *n, struct bm_real_range *clip)
{
    *clip = (struct bm_real_range){0, INFINITY};
    if (n->op != &bm_op_min && n->op != &bm_op_max)
        return n->op == &bm_op_relu;
    const struct bm_node *bound = constant_of(n);
    if (!bound || !bm_is_uniform(bound) || !bm_same_shape(&variable_of(n)->type, &n->type))
        return false;
    double value = bm_load_real(bound->data, bound->type.dtype, 0);
    *clip = n->op == &bm_op_min ? (struct bm_real_range){-INFINITY, value}
                                : (struct bm_real_range){value, INFINITY};
    return !isnan(value);
}

bool bm_is_affine(const struct bm_node *n)
{
    if (n->op == &bm_op_add || n->op == &bm_op_sub || n->op == &bm_op_mul)
        return constant_of(n) != NULL;
    return n->op == &bm_op_neg || (n->op == &bm_op_div && n->in[1]->data);
}

/* Whether the integer model does n better than a table would. */
static bool is_native(const struct bm_node *n)
{
    struct bm_real_range clip;
    bool is_arithmetic = n->op == &bm_op_add || n->op == &bm_op_sub || n->op == &bm_op_mul;
    return (is_arithmetic && n->in[0] == n->in[1]) || bm_is_affine(n) || bm_is_clip(n, &clip);
}

static struct bm_chain_link link_of(const struct bm_chain_link *links, const struct bm_node *n)
{
    const struct bm_chain_link alone = {.root = n};
    if (n->data || (n->op->traits & (BM_ELEMENTWISE | BM_NO_FOLD)) != BM_ELEMENTWISE ||
        n->type.word.bits)
        return alone;
    struct bm_chain_link link = {.is_table = !is_native(n)};
    for (int i = 0; i < n->n_in; i++) {
        const struct bm_node *x = n->in[i];
        if (x->data && bm_is_uniform(x))
            continue;
        struct bm_chain_link from =
            links[x->id].depth < MAX_DEPTH ? links[x->id] : (struct bm_chain_link){.root = x};
        if (x->data || (link.root && link.root != from.root))
            return alone;
        link.root = from.root;
        link.depth = MAX(link.depth, from.depth + 1);
        link.is_table |= from.is_table;
    }
    return link.root && link.root->type.dtype == BM_F32 && bm_same_shape(&link.root->type, &n->type)
               ? link
               : alone;
}

const struct bm_chain_link *bm_find_chains(struct bm_ctx *ctx, const struct bm_graph *g)
{
    struct bm_chain_link *links = BM_NEW(ctx, struct bm_chain_link, (size_t)g->n_ids);
    BM_FOR_NODES (n, g)
        links[n->id] = link_of(links, n);
    for (int i = 0; i < g->n_outputs; i++)
        links[g->outputs[i].node->id].is_needed = true;
    for (const struct bm_node *n = g->last; n; n = n->prev) {
        const struct bm_chain_link *link = &links[n->id];
        if (link->is_needed && link->is_table)
            links[link->root->id].is_needed = true;
        for (int i = 0; link->is_needed && !link->is_table && i < n->n_in; i++)
            links[n->in[i]->id].is_needed = true;
    }
    return links;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_DEPTH deep */
static struct bm_node *folded(struct bm_graph *g, GHashTable *values, const struct bm_node *n)
{
    struct bm_node *value = g_hash_table_lookup(values, n);
    if (value)
        return value;
    if (n->data)
        return bm_const(g, BM_TYPE(n->type.dtype, 1), n->data);
    struct bm_node **in = BM_NEW(g->ctx, struct bm_node *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++)
        if (!(in[i] = folded(g, values, n->in[i])))
            return NULL;
    value = bm_add_like(g, n, in);
    g_hash_table_insert(values, (void *)n, value);
    return value;
}

bool bm_evaluate_chain(struct bm_ctx *ctx, const struct bm_chain_link *links,
                       const struct bm_node *n, int64_t count, const float *x, float *y)
{
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_graph *g = bm_graph_new(scratch, n->loc.file, bm_evaluate);
    GHashTable *values = bm_table(scratch, NULL, NULL);
    g_hash_table_insert(values, (void *)links[n->id].root, bm_const(g, BM_TYPE(BM_F32, count), x));
    const struct bm_node *result = folded(g, values, n);
    bool is_known = result && bm_need_const(g, result, "the table");
    if (is_known)
        memcpy(y, result->data, (size_t)count * sizeof *y);
    bm_ctx_close(scratch, ctx);
    return is_known;
}
