/* Running statements. Definitions and data are gathered first, so they may stand anywhere in a
 * file. `if` and `for` open no scope, so a loop can carry a tensor along in a variable. */
#include "frontend/dsl/eval.h"
#include "ir/print.h"

enum outcome { FAILED, WENT_ON, RETURNED };

static enum outcome run_all(struct bm_dsl *dsl, const GPtrArray *body, struct bm_val *result);

static bool check_declared_type(struct bm_dsl *dsl, const struct bm_stmt *s, struct bm_val value)
{
    struct bm_type declared;
    if (!bm_dsl_type(dsl, s->type, &declared) ||
        !bm_val_expect(dsl->g, value, BM_VAL_TENSOR, "a value with a declared type"))
        return false;
    return bm_same_type(&declared, &value.tensor->type) ||
           BM_FAIL(dsl->g, "'%s' is declared %s, but is %s", bm_item_at(s->items, 0)->name,
                   bm_full_type_text(dsl->ctx, &declared),
                   bm_full_type_text(dsl->ctx, &value.tensor->type));
}

static bool unpack(struct bm_dsl *dsl, const GPtrArray *targets, struct bm_val value)
{
    if (value.kind != BM_VAL_LIST || value.list.n != (int)targets->len)
        return BM_FAIL(dsl->g, "%u names cannot share %s", targets->len,
                       bm_val_describe(dsl->ctx, value));
    for (guint i = 0; i < targets->len; i++)
        bm_dsl_define(dsl, bm_item_at(targets, i)->name, value.list.v[i]);
    return bm_dsl_spend(dsl, targets->len);
}

/* Outside a layer, new nodes are known by the name that they are given here. */
static bool assign(struct bm_dsl *dsl, const struct bm_stmt *s)
{
    const char *name = bm_item_at(s->items, 0)->name;
    int count = (int)s->items->len;
    if (s->origin.node) {
        dsl->g->loc.node = *s->origin.node ? s->origin.node : NULL;
        dsl->g->loc.op = s->origin.op;
    } else if (!dsl->layer) {
        dsl->g->loc.node = name;
    }
    struct bm_val value = count > 1 && s->expr->kind == BM_EXPR_CALL
                              ? bm_dsl_call(dsl, s->expr, NULL, count)
                              : bm_dsl_eval(dsl, s->expr);
    if (!value.kind || (s->type && !check_declared_type(dsl, s, value)))
        return false;
    bm_dsl_at(dsl, &s->loc);
    if (count > 1)
        return unpack(dsl, s->items, value);
    bm_dsl_define(dsl, name, value);
    return true;
}

static bool run_for_effect(struct bm_dsl *dsl, const struct bm_stmt *s)
{
    struct bm_val value = bm_dsl_eval(dsl, s->expr);
    if (value.kind == BM_VAL_NONE || !value.kind)
        return value.kind == BM_VAL_NONE;
    bm_dsl_at(dsl, &s->loc);
    BM_FAIL(dsl->g, "this gives %s, which nothing uses", bm_val_describe(dsl->ctx, value));
    return bm_note(dsl->ctx, "put '%s' or 'NAME =' before it, or '-' to go on with the line above",
                   dsl->calls ? "return" : "output");
}

static enum outcome run_if(struct bm_dsl *dsl, const struct bm_stmt *s, struct bm_val *result)
{
    struct bm_val condition;
    if (!bm_dsl_eval_as(dsl, s->expr, BM_VAL_INT, "a condition", &condition))
        return FAILED;
    const GPtrArray *body = condition.integer ? s->body : s->otherwise;
    return body ? run_all(dsl, body, result) : WENT_ON;
}

static enum outcome run_for(struct bm_dsl *dsl, const struct bm_stmt *s, struct bm_val *result)
{
    struct bm_val list;
    if (!bm_dsl_eval_as(dsl, s->expr, BM_VAL_LIST, "what a loop goes through", &list))
        return FAILED;
    enum outcome outcome = WENT_ON;
    for (int i = 0; i < list.list.n && outcome == WENT_ON; i++) {
        bm_dsl_define(dsl, s->name, list.list.v[i]);
        outcome = run_all(dsl, s->body, result);
    }
    return outcome;
}

/* The statements that belong to the file as a whole. */
static bool run_declaration(struct bm_dsl *dsl, const struct bm_stmt *s)
{
    bool gathered = s->kind == BM_STMT_BLOCK || s->kind == BM_STMT_LAYER || s->kind == BM_STMT_DATA;
    if (dsl->calls > 0 || (gathered && dsl->depth > 1))
        return BM_FAIL(dsl->g, "this can stand only at the top level of a file");
    switch (s->kind) {
    case BM_STMT_INPUT:
        return bm_dsl_input(dsl, s);
    case BM_STMT_OUTPUT:
        return bm_dsl_output(dsl, s);
    case BM_STMT_DIM:
        return bm_dsl_dim(dsl, s);
    case BM_STMT_WEIGHTS:
        return bm_dsl_use_weights(dsl, s);
    case BM_STMT_META:
        g_tree_insert(dsl->g->metadata, (void *)s->name, (void *)s->text);
        return true;
    default:
        return true;
    }
}

static enum outcome run(struct bm_dsl *dsl, const struct bm_stmt *s, struct bm_val *result)
{
    bm_dsl_at(dsl, &s->loc);
    switch (s->kind) {
    case BM_STMT_EXPR:
        return run_for_effect(dsl, s) ? WENT_ON : FAILED;
    case BM_STMT_ASSIGN:
        return assign(dsl, s) ? WENT_ON : FAILED;
    case BM_STMT_IF:
        return run_if(dsl, s, result);
    case BM_STMT_FOR:
        return run_for(dsl, s, result);
    case BM_STMT_RETURN:
        *result = dsl->calls ? bm_dsl_eval(dsl, s->expr)
                             : BM_REFUSE(dsl, "'return' belongs in a block; a file has 'output'");
        return result->kind ? RETURNED : FAILED;
    default:
        return run_declaration(dsl, s) ? WENT_ON : FAILED;
    }
}

static enum outcome run_all(struct bm_dsl *dsl, const GPtrArray *body, struct bm_val *result)
{
    if (!bm_dsl_descend(dsl))
        return FAILED;
    struct bm_loc outer = dsl->g->loc;
    enum outcome outcome = WENT_ON;
    for (guint i = 0; i < body->len && outcome == WENT_ON; i++) {
        outcome = run(dsl, g_ptr_array_index(body, i), result);
        dsl->g->loc = outer;
    }
    dsl->depth--;
    return outcome;
}

struct bm_val bm_dsl_run_block(struct bm_dsl *dsl, const GPtrArray *body)
{
    struct bm_val result = BM_NONE;
    return run_all(dsl, body, &result) == FAILED ? BM_FAILED : result;
}

static bool check_definition(struct bm_dsl *dsl, const struct bm_stmt *s)
{
    if (!s->body && s->loc.file)
        return bm_error(dsl->ctx, &s->loc, "'%s' needs a body: '= VALUE' or '{ ... }'", s->name);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < s->items->len; i++) {
        const struct bm_item *parameter = bm_item_at(s->items, i);
        if (!g_hash_table_add(seen, (void *)parameter->name))
            return bm_error(dsl->ctx, &parameter->loc, "there is already a parameter '%s'",
                            parameter->name);
        if (s->kind == BM_STMT_LAYER && strcmp(parameter->name, "name") == 0)
            return bm_error(dsl->ctx, &parameter->loc, "every layer takes 'name' already");
    }
    return true;
}

static bool gather(struct bm_dsl *dsl, const struct bm_stmt *s)
{
    bool is_new = true;
    if (s->kind == BM_STMT_DATA) {
        is_new = g_hash_table_insert(dsl->data, (void *)s->name, (void *)s->text);
    } else if (s->kind == BM_STMT_BLOCK || s->kind == BM_STMT_LAYER) {
        if (!check_definition(dsl, s))
            return false;
        is_new = g_hash_table_insert(dsl->scope->blocks, (void *)s->name, (void *)s);
    }
    return is_new || bm_error(dsl->ctx, &s->loc, "'%s' is defined twice", s->name);
}

bool bm_dsl_run_file(struct bm_dsl *dsl, const GPtrArray *statements)
{
    for (guint i = 0; i < statements->len; i++)
        if (!gather(dsl, g_ptr_array_index(statements, i)))
            return false;
    return bm_dsl_run_block(dsl, statements).kind != BM_VAL_FAILED;
}
