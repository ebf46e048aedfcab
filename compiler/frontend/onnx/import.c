/* The ONNX front end: a file in, a swept graph of primitives out. */
#include "exec/program.h"
#include "frontend/onnx/importer.h"

struct bm_graph *bm_import_onnx(struct bm_ctx *ctx, const char *path,
                                const struct bm_import_options *options)
{
    int errors = ctx->errors;
    struct bm_importer importer = {
        .file = {.ctx = ctx, .path = path},
        .g = bm_graph_new(ctx, path, bm_evaluate),
        .labels = bm_table(ctx, NULL, NULL),
        .constants = bm_table(ctx, NULL, NULL),
        .reported = bm_table(ctx, g_str_hash, g_str_equal),
    };
    struct bm_graph *g = importer.g;
    const Onnx__Model *model = bm_onnx_read_model(&importer.file);
    if (!model)
        return NULL;
    for (size_t i = 0; i < model->n_metadata_props; i++)
        g_tree_insert(g->metadata, model->metadata_props[i]->key, model->metadata_props[i]->value);
    bm_onnx_index_functions(&importer, model);

    struct bm_onnx_scope scope = {
        .importer = &importer,
        .values = bm_table(ctx, g_str_hash, g_str_equal),
        .opsets = bm_onnx_opsets(ctx, model->n_opset_import, model->opset_import),
    };
    bm_onnx_define_initializers(&scope, model->graph);
    bm_onnx_import_inputs(&scope, model->graph, options ? options : &(struct bm_import_options){0});
    g->loc = (struct bm_loc){.file = path};
    if (bm_onnx_import_body(&scope, bm_onnx_body_of(ctx, model->graph)))
        bm_onnx_import_outputs(&scope, model->graph);
    if (ctx->errors > errors)
        return NULL;
    g->loc = (struct bm_loc){.file = path};
    bm_sweep(g);
    return g;
}
