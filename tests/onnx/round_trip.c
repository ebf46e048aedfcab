/* Exporting a case and reading it back, with a check of all that the file must keep. */
#include "backends/onnx/export.h"
#include "base/files.h"
#include "data/npy.h"
#include "frontend/frontend.h"
#include "ops/integer/integer.h"
#include "ops/math/math.h"
#include "passes/pipeline.h"
#include "tests/onnx/conform.h"

static void save_tensors(const struct test_case *c, struct bm_files *files, const char *kind,
                         const GPtrArray *tensors)
{
    for (guint i = 0; i < tensors->len; i++)
        bm_append_npy(bm_files_add(files, bm_format(c->ctx, "%s_%u.npy", kind, i)),
                      tensors->pdata[i]);
}

static bool same_node(const struct bm_node *a, const struct bm_node *b)
{
    bool same = a->op == b->op && a->n_in == b->n_in && bm_same_type(&a->type, &b->type);
    for (const struct bm_attr *attr = a->op->attrs; same && attr && attr->name; attr++)
        same = bm_attr_equal(attr, a->attrs, b->attrs);
    for (int i = 0; same && i < a->n_in; i++) {
        const struct bm_node *x = a->in[i];
        const struct bm_node *y = b->in[i];
        same = bm_same_type(&x->type, &y->type) && !x->data == !y->data &&
               (!x->data || !y->data || memcmp(x->data, y->data, bm_type_bytes(&x->type)) == 0);
    }
    return same;
}

/* The first node from n on that computes on words. */
static const struct bm_node *next_on_words(const struct bm_node *n)
{
    while (n && (!n->n_in || n->op->traits & BM_MOVES_DATA ||
                 !(n->type.word.bits || n->in[0]->type.word.bits)))
        n = n->next;
    return n;
}

static bool keeps_integer_model(const struct bm_graph *before, const struct bm_graph *after)
{
    const struct bm_node *a = next_on_words(before->first);
    const struct bm_node *b = next_on_words(after->first);
    for (; a && b && same_node(a, b); b = next_on_words(b->next))
        a = next_on_words(a->next);
    return (!a && !b) ||
           bm_error(before->ctx, a ? &a->loc : &b->loc, "the export changed this node");
}

/* Layers, and what training needs, come back under their names. */
static bool keeps_layers(const struct bm_graph *before, const struct bm_graph *after)
{
    GHashTable *names = bm_table(before->ctx, g_str_hash, g_str_equal);
    int missing = 0;
    BM_FOR_NODES (n, after) {
        g_hash_table_add(names, (void *)(n->loc.node ? n->loc.node : ""));
        missing -= n->op == &bm_op_batch_norm || n->op == &bm_op_dropout;
    }
    BM_FOR_NODES (n, before) {
        missing += n->op == &bm_op_batch_norm || n->op == &bm_op_dropout;
        if (n->op->traits & BM_LAYER && n->loc.node && !g_hash_table_contains(names, n->loc.node))
            return bm_error(before->ctx, &n->loc, "the export lost this layer's name");
    }
    return !missing || bm_error(before->ctx, NULL, "the export lost a batch norm or a dropout");
}

/* An input that is also an output comes back rounded from an integer model, and ONNX has one value
 * for each name. */
static bool keeps_name(const struct bm_graph *before, struct bm_output port, const char *name)
{
    for (int i = 0; i < before->n_inputs; i++)
        if (before->inputs[i] != port.node && strcmp(before->inputs[i]->loc.node, port.name) == 0)
            return g_str_has_prefix(name, port.name);
    return strcmp(name, port.name) == 0;
}

static bool keeps_ports(const struct bm_graph *before, const struct bm_graph *after)
{
    bool same = before->n_inputs == after->n_inputs && before->n_outputs == after->n_outputs;
    for (int i = 0; same && i < before->n_inputs; i++)
        same = strcmp(before->inputs[i]->loc.node, after->inputs[i]->loc.node) == 0 &&
               bm_same_type(&before->inputs[i]->type, &after->inputs[i]->type);
    for (int i = 0; same && i < before->n_outputs; i++)
        same = keeps_name(before, before->outputs[i], after->outputs[i].name) &&
               bm_same_type(&before->outputs[i].node->type, &after->outputs[i].node->type);
    return same || bm_error(before->ctx, NULL, "the export changed the ports");
}

bool go_round(struct test_case *c)
{
    struct bm_ctx *ctx = c->ctx;
    struct bm_graph *before = c->g;
    const char *parent = c->settings->save ? c->settings->save : bm_temp_folder(ctx);
    if (!parent || !(c->settings->tidy_only ? bm_tidy(before) : bm_simplify(before)))
        return false;
    const char *folder = bm_join_path(ctx, parent, c->name);
    struct bm_files *files = bm_files_new(ctx);
    if (c->settings->save) {
        save_tensors(c, files, "input", c->inputs);
        save_tensors(c, files, "output", c->expected);
    }
    g_tree_insert(before->metadata, "case", (void *)c->name);
    if (!bm_export_onnx(bm_files_add(files, "model.onnx"), before, c->name) ||
        !bm_files_write(files, folder))
        return false;
    c->model = bm_join_path(ctx, folder, "model.onnx");
    c->has_bound_inputs = false;
    c->g = bm_import_onnx(ctx, c->model, NULL);
    if (c->g && g_strcmp0(g_tree_lookup(c->g->metadata, "case"), c->name) != 0)
        return bm_error(ctx, NULL, "the export lost the metadata");
    return c->g && keeps_ports(before, c->g) && keeps_layers(before, c->g) &&
           keeps_integer_model(before, c->g);
}
