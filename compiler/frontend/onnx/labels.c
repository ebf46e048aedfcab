/* A classifier's labels, where they are text. bmcc has no strings, so each label becomes its i64
 * position in the stored list. That is sound only while nodes pick and move labels, on their way to
 * an output; any other use is refused. */
#include "frontend/onnx/importer.h"

struct bm_node *bm_onnx_labels(struct bm_importer *importer, const Onnx__Tensor *list)
{
    struct bm_graph *g = importer->g;
    struct bm_type type = BM_TYPE(BM_I64, list->dims[0]);
    if (!bm_type_check(g->ctx, &g->loc, &type) || !bm_onnx_spend(importer, (size_t)type.dim[0]))
        return NULL;
    int64_t *positions = BM_NEW(g->ctx, int64_t, (size_t)type.dim[0]);
    for (int64_t i = 0; i < type.dim[0]; i++)
        positions[i] = i;
    struct bm_node *labels = bm_const(g, type, positions);
    if (labels)
        g_hash_table_add(importer->labels, labels);
    return labels;
}

static bool only_moves(const Onnx__Node *node)
{
    static const char *const standard[] = {"Flatten", "Gather",    "Identity", "Reshape",
                                           "Squeeze", "Unsqueeze", NULL};
    if (strcmp(node->domain, "ai.onnx.ml") == 0)
        return strcmp(node->op_type, "ArrayFeatureExtractor") == 0;
    return !*bm_onnx_domain(node->domain) && g_strv_contains(standard, node->op_type);
}

bool bm_onnx_pass_labels(struct bm_importer *importer, const Onnx__Node *node,
                         struct bm_node *const *in, const struct bm_onnx_value *out)
{
    for (size_t i = 0; i < node->n_input; i++) {
        if (!g_hash_table_contains(importer->labels, in[i]))
            continue;
        if (i > 0 || !only_moves(node))
            return BM_FAIL(importer->g,
                           "'%s' is text, which is supported only as a classifier's labels",
                           node->input[i]);
        if (node->n_output && out[0].node)
            g_hash_table_add(importer->labels, out[0].node);
    }
    return true;
}
