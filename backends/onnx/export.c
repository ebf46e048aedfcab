/* A graph as an ONNX model: its ports, the names of its layers, and the file round them. */
#include "backends/onnx/export.h"

#include "backends/onnx/exporter.h"

/* The oldest that have all we need, for the sake of older runtimes. */
enum { OPSET = 18, IR_VERSION = 8, IR_VERSION_OF_26 = 13 };

static const struct bm_onnx_rule *rule_for(const struct bm_op *op)
{
    static const struct bm_onnx_rule *const tables[] = {bm_onnx_move_rules, bm_onnx_math_rules,
                                                        bm_onnx_layer_rules};
    static const struct bm_onnx_rule described = {.write = bm_onnx_write_described};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const struct bm_onnx_rule *rule = tables[i]; rule->op; rule++)
            if (rule->op == op)
                return rule;
    return op->onnx && !op->domain ? &described : NULL;
}

bool bm_onnx_can_export(const struct bm_op *op)
{
    return op == &bm_op_input || op == &bm_op_const || rule_for(op) || bm_onnx_integer_body(op);
}

void bm_onnx_write_standard(struct bm_exporter *e, const struct bm_node *n)
{
    rule_for(n->op)->write(e, n);
}

/* Several primitives may come from one source node. The one that does most keeps its name. */
static int claim_to_name(const struct bm_node *n)
{
    if (n->data || n->op == &bm_op_input || !n->loc.node)
        return 0;
    unsigned traits = n->op->traits;
    return traits & BM_LAYER ? 4 : traits & BM_MOVES_DATA ? 1 : traits & BM_ELEMENTWISE ? 2 : 3;
}

/* The node that owns each name. They are taken first, so that no made-up name equals one. */
static GHashTable *reserve_layer_names(struct bm_exporter *e, const struct bm_graph *g)
{
    GHashTable *owners = bm_table(e->w.ctx, g_str_hash, g_str_equal);
    BM_FOR_NODES (n, g) {
        if (!claim_to_name(n))
            continue;
        const struct bm_node *owner = g_hash_table_lookup(owners, n->loc.node);
        if (!owner || claim_to_name(n) > claim_to_name(owner))
            g_hash_table_insert(owners, (void *)n->loc.node, n);
        if (!g_hash_table_contains(e->w.names, n->loc.node))
            bm_onnx_unique(&e->w, n->loc.node);
    }
    return owners;
}

static void write_node(struct bm_exporter *e, const struct bm_node *n, bool owns_name)
{
    guint before = e->w.nodes->len;
    e->w.stem = n->loc.node;
    e->main = NULL;
    if (bm_onnx_is_stored(n))
        bm_onnx_write_stored(e, n);
    else
        bm_onnx_write_standard(e, n);
    if (owns_name && e->w.nodes->len > before)
        (e->main ? e->main : bm_onnx_last(&e->w))->name = (char *)n->loc.node;
}

static Onnx__Port *new_port(struct bm_ctx *ctx, const char *name, const struct bm_type *type)
{
    Onnx__Shape *shape = BM_ONNX_NEW(ctx, Shape, shape);
    shape->n_dim = (size_t)type->rank;
    shape->dim = BM_NEW(ctx, Onnx__Dimension *, shape->n_dim);
    for (int i = 0; i < type->rank; i++) {
        shape->dim[i] = BM_ONNX_NEW(ctx, Dimension, dimension);
        shape->dim[i]->has_dim_value = true;
        shape->dim[i]->dim_value = type->dim[i];
    }
    Onnx__TensorType *tensor = BM_ONNX_NEW(ctx, TensorType, tensor_type);
    tensor->has_elem_type = true;
    tensor->elem_type = (int32_t)type->dtype;
    tensor->shape = shape;
    Onnx__Port *port = BM_ONNX_NEW(ctx, Port, port);
    port->name = (char *)name;
    port->type = BM_ONNX_NEW(ctx, Type, type);
    port->type->tensor_type = tensor;
    return port;
}

/* Ports are named before all else. Only one that shares its name with another value is renamed. */
static void declare_ports(struct bm_exporter *e, const struct bm_graph *g, Onnx__Graph *graph)
{
    struct bm_ctx *ctx = e->w.ctx;
    GHashTable *named = bm_table(ctx, g_str_hash, g_str_equal);
    graph->n_input = (size_t)g->n_inputs;
    graph->n_output = (size_t)g->n_outputs;
    graph->input = BM_NEW(ctx, Onnx__Port *, graph->n_input);
    graph->output = BM_NEW(ctx, Onnx__Port *, graph->n_output);
    for (int i = 0; i < g->n_inputs + g->n_outputs; i++) {
        bool is_input = i < g->n_inputs;
        struct bm_output port = is_input ? (struct bm_output){g->inputs[i]->loc.node, g->inputs[i]}
                                         : g->outputs[i - g->n_inputs];
        if (g_hash_table_lookup(named, port.name) != port.node)
            port.name = bm_onnx_unique(&e->w, port.name);
        g_hash_table_insert(named, (void *)port.name, port.node);
        *(is_input ? &graph->input[i] : &graph->output[i - g->n_inputs]) =
            new_port(ctx, port.name, &port.node->type);
    }
}

static void rename_values(char **names, size_t count, GHashTable *new_names)
{
    for (size_t i = 0; i < count; i++)
        if (g_hash_table_contains(new_names, names[i]))
            names[i] = g_hash_table_lookup(new_names, names[i]);
}

/* A node's result takes the name of the output that it is. Any other value needs an Identity. */
static void connect_outputs(struct bm_exporter *e, const struct bm_graph *g,
                            const Onnx__Graph *graph)
{
    struct bm_onnx_writer *w = &e->w;
    GHashTable *new_names = bm_table(w->ctx, g_str_hash, g_str_equal);
    GHashTable *connected = bm_table(w->ctx, g_str_hash, g_str_equal);
    GHashTable *fixed = bm_table(w->ctx, g_str_hash, g_str_equal);
    for (size_t i = 0; i < graph->n_input; i++) {
        g_hash_table_add(connected, graph->input[i]->name);
        g_hash_table_add(fixed, graph->input[i]->name);
    }
    for (int i = 0; i < g->n_outputs; i++) {
        char *port = graph->output[i]->name;
        if (!g_hash_table_add(connected, port))
            continue;
        w->stem = port;
        const char *value = bm_onnx_get_plain(e, g->outputs[i].node);
        if (g->outputs[i].node->data || !g_hash_table_add(fixed, (void *)value))
            value = BM_EMIT(w, "Identity", value);
        g_hash_table_insert(new_names, (void *)value, port);
    }
    for (guint i = 0; i < w->nodes->len; i++) {
        Onnx__Node *node = w->nodes->pdata[i];
        rename_values(node->input, node->n_input, new_names);
        rename_values(node->output, node->n_output, new_names);
    }
}

static Onnx__Graph *write_graph(struct bm_exporter *e, const struct bm_graph *g, const char *name)
{
    Onnx__Graph *graph = BM_ONNX_NEW(e->w.ctx, Graph, graph);
    declare_ports(e, g, graph);
    GHashTable *owners = reserve_layer_names(e, g);
    for (int i = 0; i < g->n_inputs; i++) {
        const struct bm_node *x = g->inputs[i];
        bm_onnx_put(e, x, bm_onnx_with_format(e, graph->input[i]->name, &x->type),
                    bm_onnx_plain(x->type.rank));
    }
    BM_FOR_NODES (n, g)
        if (!n->data && n->op != &bm_op_input)
            write_node(e, n, n->loc.node && g_hash_table_lookup(owners, n->loc.node) == n);
    connect_outputs(e, g, graph);
    graph->name = (char *)name;
    graph->n_node = e->w.nodes->len;
    graph->node = (Onnx__Node **)e->w.nodes->pdata;
    graph->n_initializer = e->w.initializers->len;
    graph->initializer = (Onnx__Tensor **)e->w.initializers->pdata;
    return graph;
}

static Onnx__Opset *new_opset(struct bm_ctx *ctx, const char *domain, int version)
{
    Onnx__Opset *opset = BM_ONNX_NEW(ctx, Opset, opset);
    opset->domain = bm_format(ctx, "%s", domain);
    opset->has_version = true;
    opset->version = version;
    return opset;
}

static void write_metadata(struct bm_ctx *ctx, const struct bm_graph *g, Onnx__Model *model)
{
    model->metadata_props = BM_NEW(ctx, Onnx__Entry *, (size_t)g_tree_nnodes(g->metadata));
    for (GTreeNode *item = g_tree_node_first(g->metadata); item; item = g_tree_node_next(item)) {
        Onnx__Entry *entry = BM_ONNX_NEW(ctx, Entry, entry);
        entry->key = g_tree_node_key(item);
        entry->value = g_tree_node_value(item);
        model->metadata_props[model->n_metadata_props++] = entry;
    }
}

static const Onnx__Model *write_model(struct bm_ctx *ctx, const struct bm_graph *g,
                                      const char *name)
{
    int opset = OPSET;
    struct bm_exporter e = {bm_onnx_writer(ctx, false), bm_table(ctx, NULL, NULL),
                            .functions = bm_list(ctx), .opset = &opset};
    Onnx__Model *model = BM_ONNX_NEW(ctx, Model, model);
    model->graph = write_graph(&e, g, name);
    model->has_ir_version = true;
    model->ir_version = opset == OPSET       ? IR_VERSION
                        : opset == OPSET + 1 ? IR_VERSION + 1
                                             : IR_VERSION_OF_26;
    model->producer_name = "bmcc";
    model->n_opset_import = e.functions->len ? 2 : 1;
    model->opset_import = BM_NEW(ctx, Onnx__Opset *, 2);
    model->opset_import[0] = new_opset(ctx, "", opset);
    model->opset_import[1] = new_opset(ctx, BM_ONNX_DOMAIN, BM_ONNX_DOMAIN_VERSION);
    model->n_functions = e.functions->len;
    model->functions = (Onnx__Function **)e.functions->pdata;
    for (size_t i = 0; i < model->n_functions; i++) {
        model->functions[i]->n_opset_import = 1;
        model->functions[i]->opset_import = model->opset_import;
    }
    write_metadata(ctx, g, model);
    return model;
}

bool bm_export_onnx(GString *out, const struct bm_graph *g, const char *name)
{
    BM_FOR_NODES (n, g)
        if (!bm_onnx_can_export(n->op))
            return bm_error(g->ctx, &n->loc, "%s is internal to bmcc, and has no ONNX form",
                            n->op->name);
    /* A context of its own, since training exports one graph many times. */
    struct bm_ctx *ctx = bm_ctx_new();
    const Onnx__Model *model = write_model(ctx, g, name);
    size_t start = out->len;
    size_t size = onnx__model__get_packed_size(model);
    if (size <= INT32_MAX)
        onnx__model__pack(model, (uint8_t *)g_string_set_size(out, start + size)->str + start);
    bm_ctx_free(ctx);
    return size <= INT32_MAX || bm_error(g->ctx, BM_IN_FILE(g->file),
                                         "the model is past ONNX's limit of 2 GiB for one file");
}
