/* The order in which to import nodes. Files should list them sorted, but edited ones often do not.
 * A node that no result needs is left out, so it need not be supported. Neither walk recurses over
 * nodes, because a chain of them may be long. */
#include "frontend/onnx/importer.h"

struct vertex {
    const Onnx__Node *node;
    GPtrArray *reads; /* names, those that its subgraphs take from outside included */
    guint next_read;
    enum { UNNEEDED, NEEDED, WAITING, PLACED } state;
};

struct sorter {
    const struct bm_onnx_scope *scope;
    GHashTable *producers; /* vertices by the names of their outputs */
    GPtrArray *stack;
};

static bool list_reads(struct bm_importer *importer, const Onnx__Node *node, int depth,
                       GPtrArray *reads);

static bool list_free_names(struct bm_importer *importer, const Onnx__Graph *graph, int depth,
                            GPtrArray *reads)
{
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    g_autoptr(GHashTable) own = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < graph->n_input; i++)
        g_hash_table_add(own, graph->input[i]->name);
    for (size_t i = 0; i < graph->n_initializer; i++)
        g_hash_table_add(own, graph->initializer[i]->name);
    for (size_t i = 0; i < graph->n_output; i++)
        g_ptr_array_add(used, graph->output[i]->name);
    for (size_t i = 0; i < graph->n_node; i++) {
        if (!list_reads(importer, graph->node[i], depth, used))
            return false;
        for (size_t k = 0; k < graph->node[i]->n_output; k++)
            g_hash_table_add(own, graph->node[i]->output[k]);
    }
    for (guint i = 0; i < used->len; i++)
        if (!g_hash_table_contains(own, used->pdata[i]))
            g_ptr_array_add(reads, used->pdata[i]);
    return bm_onnx_spend(importer, graph->n_input + graph->n_initializer + graph->n_output);
}

static bool list_reads(struct bm_importer *importer, const Onnx__Node *node, int depth,
                       GPtrArray *reads)
{
    for (size_t i = 0; i < node->n_input; i++)
        g_ptr_array_add(reads, node->input[i]);
    for (size_t i = 0; i < node->n_attribute; i++) {
        if (!node->attribute[i]->has_g)
            continue;
        if (depth >= BM_ONNX_MAX_DEPTH)
            return bm_onnx_too_deep(importer);
        const Onnx__Graph *graph = bm_onnx_subgraph(&importer->file, node->attribute[i]);
        if (!graph || !list_free_names(importer, graph, depth + 1, reads))
            return false;
    }
    return bm_onnx_spend(importer, node->n_input + node->n_attribute);
}

static bool index_outputs(struct sorter *sorter, struct vertex *vertex)
{
    struct bm_importer *importer = sorter->scope->importer;
    const Onnx__Node *node = vertex->node;
    for (size_t i = 0; i < node->n_output; i++) {
        if (*node->output[i] && !g_hash_table_insert(sorter->producers, node->output[i], vertex)) {
            importer->g->loc = bm_onnx_locate(sorter->scope, node);
            return BM_FAIL(importer->g, "'%s' is defined twice", node->output[i]);
        }
    }
    return bm_onnx_spend(importer, 1 + node->n_output);
}

static void need(struct sorter *sorter, const char *name)
{
    struct vertex *producer = g_hash_table_lookup(sorter->producers, name);
    if (producer && producer->state == UNNEEDED) {
        producer->state = NEEDED;
        g_ptr_array_add(sorter->stack, producer);
    }
}

static bool mark_needed(struct sorter *sorter, struct bm_onnx_body body)
{
    struct bm_importer *importer = sorter->scope->importer;
    for (size_t i = 0; i < body.n_outputs; i++)
        need(sorter, body.outputs[i]);
    while (sorter->stack->len) {
        struct vertex *vertex = g_ptr_array_steal_index(sorter->stack, sorter->stack->len - 1);
        vertex->reads = bm_list(importer->g->ctx);
        if (!list_reads(importer, vertex->node, sorter->scope->depth, vertex->reads))
            return false;
        for (guint i = 0; i < vertex->reads->len; i++)
            need(sorter, vertex->reads->pdata[i]);
    }
    return true;
}

/* Appends `root` to `order`, after whatever it waits for. */
static bool place(struct sorter *sorter, struct vertex *root, GPtrArray *order)
{
    struct bm_graph *g = sorter->scope->importer->g;
    GPtrArray *stack = sorter->stack;
    g_ptr_array_add(stack, root);
    while (stack->len) {
        struct vertex *top = stack->pdata[stack->len - 1];
        top->state = WAITING;
        if (top->next_read == top->reads->len) {
            top->state = PLACED;
            g_ptr_array_add(order, (void *)top->node);
            g_ptr_array_remove_index(stack, stack->len - 1);
            continue;
        }
        const char *name = top->reads->pdata[top->next_read++];
        struct vertex *producer = g_hash_table_lookup(sorter->producers, name);
        if (producer && producer->state == WAITING) {
            g->loc = bm_onnx_locate(sorter->scope, top->node);
            return BM_FAIL(g, "its input '%s' depends on its own output: the graph has a cycle",
                           name);
        }
        if (producer && producer->state == NEEDED)
            g_ptr_array_add(stack, producer);
    }
    return true;
}

GPtrArray *bm_onnx_order(const struct bm_onnx_scope *scope, struct bm_onnx_body body)
{
    g_autoptr(GHashTable) producers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    struct bm_ctx *ctx = scope->importer->g->ctx;
    struct vertex *vertices = BM_NEW(ctx, struct vertex, body.n_nodes);
    struct sorter sorter = {scope, producers, stack};
    for (size_t i = 0; i < body.n_nodes; i++) {
        vertices[i].node = body.nodes[i];
        if (!index_outputs(&sorter, &vertices[i]))
            return NULL;
    }
    if (!mark_needed(&sorter, body))
        return NULL;
    GPtrArray *order = bm_list(ctx);
    for (size_t i = 0; i < body.n_nodes; i++)
        if (vertices[i].state == NEEDED && !place(&sorter, &vertices[i], order))
            return NULL;
    return order;
}
