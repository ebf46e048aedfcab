/* Names: of values, of nodes and of domains. */
#include "frontend/onnx/importer.h"

/* Room for some 500,000 nodes, and reached within seconds by functions that multiply their calls.
 */
enum { MAX_STEPS = 1 << 21, MAX_NAME_IN_CALL = 400 };

const char *bm_onnx_domain(const char *spelling)
{
    if (strcmp(spelling, "finn.custom_op.general") == 0 || strcmp(spelling, "onnx.brevitas") == 0)
        return "qonnx.custom_op.general";
    return strcmp(spelling, "ai.onnx") == 0 ? "" : spelling;
}

GHashTable *bm_onnx_opsets(struct bm_ctx *ctx, size_t count, Onnx__Opset *const *imports)
{
    GHashTable *opsets = bm_table(ctx, g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++) {
        const char *domain = bm_onnx_domain(imports[i]->domain);
        const Onnx__Opset *other = g_hash_table_lookup(opsets, domain);
        if (!other ||
            other->version < imports[i]->version) /* the specification takes the highest */
            g_hash_table_insert(opsets, (void *)domain, imports[i]);
    }
    return opsets;
}

struct bm_loc bm_onnx_locate(const struct bm_onnx_scope *scope, const Onnx__Node *node)
{
    const struct bm_graph *g = scope->importer->g;
    const char *name = node->name;
    for (size_t i = 0; !*name && i < node->n_output; i++)
        name = node->output[i];
    if (scope->prefix)
        name =
            bm_format(g->ctx, "%.*s/%.*s", MAX_NAME_IN_CALL, scope->prefix, MAX_NAME_IN_CALL, name);
    return (struct bm_loc){.file = g->file, .node = name, .op = bm_onnx_type(g->ctx, node)};
}

struct bm_onnx_body bm_onnx_body_of(struct bm_ctx *ctx, const Onnx__Graph *graph)
{
    char **outputs = BM_NEW(ctx, char *, graph->n_output);
    for (size_t i = 0; i < graph->n_output; i++)
        outputs[i] = graph->output[i]->name;
    return (struct bm_onnx_body){graph->n_node, graph->n_output, graph->node, outputs};
}

struct bm_onnx_value *bm_onnx_find(const struct bm_onnx_scope *scope, const char *name)
{
    struct bm_onnx_value *value = NULL;
    for (; scope && !value; scope = scope->outer)
        value = g_hash_table_lookup(scope->values, name);
    return value;
}

bool bm_onnx_define(const struct bm_onnx_scope *scope, const char *name, struct bm_onnx_value value)
{
    struct bm_graph *g = scope->importer->g;
    return !*name ||
           g_hash_table_insert(scope->values, (void *)name,
                               bm_copy(g->ctx, &value, sizeof value)) ||
           BM_FAIL(g, "'%s' is defined twice", name);
}

void bm_onnx_define_initializers(const struct bm_onnx_scope *scope, const Onnx__Graph *graph)
{
    for (size_t i = 0; i < graph->n_initializer; i++)
        bm_onnx_define(scope, graph->initializer[i]->name,
                       (struct bm_onnx_value){.dense = graph->initializer[i]});
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const Onnx__SparseTensor *sparse = graph->sparse_initializer[i];
        if (sparse->values)
            bm_onnx_define(scope, sparse->values->name, (struct bm_onnx_value){.sparse = sparse});
    }
}

static struct bm_node *read_initializer(struct bm_importer *importer, const char *name,
                                        const struct bm_onnx_value *value)
{
    struct bm_graph *g = importer->g;
    if (value->dense && value->dense->data_type == BM_ONNX_TEXT && value->dense->n_dims == 1)
        return bm_onnx_labels(importer, value->dense);
    const struct bm_tensor *tensor = bm_onnx_constant(importer, value->dense, value->sparse);
    struct bm_node *constant = tensor ? bm_const(g, tensor->type, tensor->data) : NULL;
    if (constant)
        constant->loc = (struct bm_loc){.file = g->file, .node = name};
    return constant;
}

bool bm_onnx_use(const struct bm_onnx_scope *scope, const char *name, struct bm_node **node)
{
    struct bm_graph *g = scope->importer->g;
    *node = NULL;
    if (!*name)
        return true;
    struct bm_onnx_value *value = bm_onnx_find(scope, name);
    if (!value) {
        bm_onnx_define(scope, name, (struct bm_onnx_value){0});
        return BM_FAIL(g, "'%s' is used, but no input, initializer or node defines it", name);
    }
    if (value->withheld_by) {
        bm_error(g->ctx, value->withheld_by,
                 "its optional output '%s' is used, but bmcc does not compute it", name);
        value->withheld_by = NULL;
    }
    if (value->dense || value->sparse)
        *value = (struct bm_onnx_value){.node = read_initializer(scope->importer, name, value)};
    *node = value->node;
    return value->node || value->omitted;
}

bool bm_onnx_spend(struct bm_importer *importer, size_t steps)
{
    if (importer->steps > MAX_STEPS)
        return false;
    importer->steps += steps;
    return importer->steps <= MAX_STEPS ||
           bm_error(
               importer->g->ctx, BM_IN_FILE(importer->g->file),
               "with its functions expanded, the model is past the limit of %d nodes and edges",
               MAX_STEPS);
}

bool bm_onnx_too_deep(struct bm_importer *importer)
{
    if (importer->steps <= MAX_STEPS)
        bm_error(importer->g->ctx, BM_IN_FILE(importer->g->file),
                 "functions and subgraphs nest more than %d deep", BM_ONNX_MAX_DEPTH);
    importer->steps = MAX_STEPS + 1;
    return false;
}
