/* Looking names up, suggesting near ones, and numbering layers. */
#include <string.h>

#include "base/text.h"
#include "frontend/dsl/eval.h"
#include "ops/registry.h"

void bm_dsl_define(struct bm_dsl *dsl, const char *name, struct bm_val value)
{
    g_hash_table_insert(dsl->scope->variables, (void *)name,
                        bm_copy(dsl->ctx, &value, sizeof value));
}

const struct bm_val *bm_dsl_variable(const struct bm_dsl *dsl, const char *name)
{
    const struct bm_val *value = NULL;
    for (const struct bm_scope *scope = dsl->scope; scope && !value; scope = scope->outer)
        value = g_hash_table_lookup(scope->variables, name);
    return value;
}

const struct bm_callee *bm_dsl_callee(struct bm_dsl *dsl, const char *name)
{
    const struct bm_val *variable = bm_dsl_variable(dsl, name);
    if (variable && variable->kind == BM_VAL_CALLEE)
        return variable->callee;
    struct bm_callee callee = {.name = name};
    for (const struct bm_scope *scope = dsl->scope; scope && !callee.block; scope = scope->outer) {
        callee.block = scope->blocks ? g_hash_table_lookup(scope->blocks, name) : NULL;
        callee.home = scope;
    }
    bool users_own = callee.block && callee.block->loc.file;
    if (!users_own)
        callee.op = bm_op_named(name);
    return callee.block || callee.op ? bm_copy(dsl->ctx, &callee, sizeof callee) : NULL;
}

void bm_dsl_add_names(GPtrArray *names, GHashTable *table)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, table);
    for (void *name; g_hash_table_iter_next(&entries, &name, NULL);)
        g_ptr_array_add(names, name);
}

void bm_dsl_suggest(struct bm_ctx *ctx, const char *word, GPtrArray *names, const char *heading)
{
    g_ptr_array_add(names, NULL);
    const char *near = bm_nearest(word, (const char *const *)names->pdata);
    if (near) {
        bm_note(ctx, "did you mean '%s'?", near);
    } else if (heading && names->len > 1) {
        g_autofree char *all = g_strjoinv(", ", (char **)names->pdata);
        bm_note(ctx, "%s: %s", heading, all);
    }
}

void bm_dsl_unknown(struct bm_dsl *dsl, const char *name, bool called)
{
    const struct bm_val *variable = bm_dsl_variable(dsl, name);
    if (variable) {
        BM_FAIL(dsl->g, "'%s' is %s, not a layer, block or operator", name,
                bm_val_describe(dsl->ctx, *variable));
        return;
    }
    BM_FAIL(dsl->g, called ? "there is no layer, block or operator '%s'" : "'%s' is not defined",
            name);
    GPtrArray *names = bm_list(dsl->ctx);
    for (const struct bm_scope *scope = dsl->scope; scope; scope = scope->outer) {
        if (scope->blocks && called)
            bm_dsl_add_names(names, scope->blocks);
        bm_dsl_add_names(names, scope->variables);
    }
    for (const struct bm_op *const *op = bm_ops; *op && called; op++)
        if ((*op)->name)
            g_ptr_array_add(names, (void *)(*op)->name);
    for (const struct bm_op *const *op = bm_ops; *op && called; op++)
        if ((*op)->onnx)
            g_ptr_array_add(names, (void *)(*op)->onnx);
    bm_dsl_suggest(dsl->ctx, name, names, NULL);
}

const char *bm_dsl_next_layer_name(struct bm_dsl *dsl, const char *kind)
{
    int *count = g_hash_table_lookup(dsl->layer_counts, kind);
    if (!count) {
        count = BM_NEW(dsl->ctx, int, 1);
        g_hash_table_insert(dsl->layer_counts, (void *)kind, count);
    }
    char *name = NULL;
    do
        name = bm_format(dsl->ctx, "%s%d", kind, ++*count);
    while (!g_hash_table_add(dsl->layer_names, name));
    return name;
}
