/* x -> fconv -> relu -> pool_max -> y   becomes
 * x -> quantize -> qconv(min = 0) -> pool_max -> dequantize -> y.
 *
 * Each float tensor maps to the words that stand for it, by a rule for each operator. */
#include "rewrite/quantise_graph.h"

#include "ir/elements.h"
#include "ops/integer/binary.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "rewrite/quantise_rules.h"

struct rule {
    const struct bm_op *op;
    const char *(*refuse)(const struct bm_node *n); /* why this use has none, or NULL; optional */
    bm_builder *build;
};

static bool holds_integers(const struct bm_node *n)
{
    enum bm_dtype dtype = n->type.dtype;
    return dtype == BM_U8 || dtype == BM_I8 || dtype == BM_U16 || dtype == BM_I16;
}

static const char *refuse_cast(const struct bm_node *n)
{
    bool is_plain = holds_integers(n->in[0]) && !n->in[0]->type.word.bits;
    return is_plain ? NULL : "it converts from a type other than integers of up to 16 bits";
}

static const char *refuse_constants(const struct bm_node *n)
{
    for (int i = 0; i < n->n_in; i++) {
        const struct bm_node *x = n->in[i];
        if (x->data && !bm_all_finite(x->data, x->type.dtype, bm_type_count(&x->type)))
            return n->op == &bm_op_fconv ? "its weights are not finite"
                                         : "its constant is not finite";
    }
    return NULL;
}

static const char *refuse_layer(const struct bm_node *n)
{
    bool is_fixed = !n->in[0]->data && n->in[1]->data && n->in[2]->data;
    return is_fixed ? refuse_constants(n) : "its weights are computed at run time";
}

static const char *refuse_clip(const struct bm_node *n)
{
    struct bm_real_range clip;
    return bm_is_clip(n, &clip) ? NULL : "its bound is not finite";
}

static const char *refuse_move(const struct bm_node *n)
{
    for (int i = 0; i < n->n_in; i++)
        if (!n->in[i]->data && n->in[i]->type.dtype != BM_F32)
            return "its indices are computed at run time";
    return refuse_constants(n);
}

static const struct rule rules[] = {
    {&bm_op_input, NULL, bm_build_input},
    {&bm_op_quantize, NULL, bm_build_quantize},
    {&bm_op_dequantize, NULL, bm_build_dequantize},
    {&bm_op_cast, refuse_cast, bm_build_cast},
    {&bm_op_fconv, refuse_layer, bm_build_layer},
    {&bm_op_pool_max, NULL, bm_build_move},
    {&bm_op_pool_mean, NULL, bm_build_pool_mean},
    {&bm_op_reduce_max, NULL, bm_build_reduce},
    {&bm_op_reduce_mean, NULL, bm_build_reduce},
    {&bm_op_softmax, NULL, bm_build_softmax},
    {&bm_op_connect, NULL, bm_build_connect},
    {&bm_op_add, refuse_constants, bm_build_sum},
    {&bm_op_sub, refuse_constants, bm_build_sum},
    {&bm_op_mul, refuse_constants, bm_build_product},
    {&bm_op_relu, NULL, bm_build_clip},
    {&bm_op_min, refuse_clip, bm_build_clip},
    {&bm_op_max, refuse_clip, bm_build_clip},
};

/* NULL if the operator has no integer form. */
static const struct rule *rule_for(const struct bm_chain_link *links, const struct bm_node *n)
{
    static const struct rule move = {NULL, refuse_move, bm_build_move};
    static const struct rule copy = {NULL, NULL, bm_build_copy};
    static const struct rule table = {NULL, NULL, bm_build_table};
    bool is_at_port = n->op == &bm_op_input || n->op == &bm_op_words ||
                      (n->op->traits & BM_MOVES_DATA && n->n_in == 1);
    if ((n->type.word.bits && n->op != &bm_op_quantize) || (holds_integers(n) && is_at_port))
        return &copy;
    if (n->type.dtype != BM_F32 && n->op != &bm_op_quantize)
        return NULL;
    if (links[n->id].is_table)
        return &table;
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (rules[i].op == n->op)
            return &rules[i];
    return n->op->traits & BM_MOVES_DATA ? &move : NULL;
}

static const char *refusal(struct bm_ctx *ctx, const struct bm_chain_link *links,
                           const struct bm_node *n)
{
    const struct rule *rule = rule_for(links, n);
    if (!rule && n->type.dtype != BM_F32)
        return bm_format(ctx, "it gives %s, where f32 or quantised words are needed",
                         bm_dtype_name(n->type.dtype));
    if (!rule)
        return bm_format(ctx, "it needs the operator %s", n->op->name);
    if (bm_type_count(&n->type) == 0)
        return "it has no elements";
    return rule->refuse ? rule->refuse(n) : NULL;
}

bool bm_check_quantisable(const struct bm_graph *g)
{
    int errors = g->ctx->errors;
    const struct bm_chain_link *links = bm_find_chains(g->ctx, g);
    GHashTable *named = bm_table(g->ctx, g_str_hash, g_str_equal);
    BM_FOR_NODES (n, g) {
        const char *why = n->data || !links[n->id].is_needed ? NULL : refusal(g->ctx, links, n);
        /* One source node may have become several primitives. */
        if (why && (!n->loc.node || g_hash_table_add(named, (char *)n->loc.node)))
            bm_error(g->ctx, &n->loc, "this has no integer form: %s", why);
    }
    for (int i = 0; i < g->n_inputs; i++)
        if (!links[g->inputs[i]->id].is_needed)
            bm_error(g->ctx, BM_IN_FILE(g->file),
                     "input '%s' has no integer form: no output depends on it",
                     g->inputs[i]->loc.node);
    for (int i = 0; i < g->n_outputs; i++)
        if (g->outputs[i].node->data)
            bm_error(g->ctx, BM_IN_FILE(g->file),
                     "output '%s' has no integer form: it depends on no input", g->outputs[i].name);
    return g->ctx->errors == errors;
}

static struct bm_node *build_node(struct quantiser *q, const struct bm_node *n)
{
    if (n->data)
        return bm_add_like(q->g, n, NULL);
    if (n->op == &bm_op_input && n->type.dtype != BM_F32)
        return words_of(q, n);
    if (q->tensors[n->id].absorbed)
        return words_of(q, variable_of(n));
    return rule_for(q->survey->links, n)->build(q, n);
}

struct bm_graph *bm_quantise_graph(struct bm_ctx *ctx, const struct bm_survey *survey,
                                   const struct bm_precision *precision,
                                   const struct bm_output *outputs, struct bm_made *made)
{
    const struct bm_graph *source = survey->graph;
    struct quantiser q = {bm_graph_like(ctx, source), survey, precision,
                          BM_NEW(ctx, struct tensor, (size_t)source->n_ids), made};
    bm_study_tensors(&q);
    for (int i = 0; i < source->n_inputs; i++)
        q.tensors[source->inputs[i]->id].words = bm_add_like(q.g, source->inputs[i], NULL);
    BM_FOR_NODES (n, source) {
        q.g->loc = n->loc;
        if (link_at(&q, n)->is_needed && !(q.tensors[n->id].words = build_node(&q, n)))
            return NULL;
    }
    for (int i = 0; i < source->n_outputs; i++) {
        struct bm_node *y = words_of(&q, outputs[i].node);
        q.g->loc = outputs[i].node->loc;
        if (outputs[i].node->type.dtype == BM_F32)
            y = BM_ADD(q.g, &bm_op_dequantize, NULL, y);
        if (!y)
            return NULL;
        bm_add_output(q.g, outputs[i].name, y);
    }
    bm_sweep(q.g);
    return q.g;
}
