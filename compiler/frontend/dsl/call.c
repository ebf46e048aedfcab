/* Calls: finding what a name stands for, naming layers, and giving blocks their arguments. */
#include <inttypes.h>
#include <string.h>

#include "frontend/dsl/eval.h"

enum { MAX_CALLS = 64 };

static bool is_layer(const struct bm_callee *callee)
{
    return callee->block && callee->block->kind == BM_STMT_LAYER;
}

/* The paper writes its second conv as conv2. */
static const struct bm_callee *numbered_callee(struct bm_dsl *dsl, const char *name, bool piped)
{
    size_t length = strlen(name);
    while (g_ascii_isdigit(name[length - 1]))
        length--;
    const struct bm_callee *callee =
        bm_dsl_callee(dsl, bm_format(dsl->ctx, "%.*s", (int)length, name));
    return callee && (is_layer(callee) || (piped && !callee->block)) ? callee : NULL;
}

bool bm_dsl_eval_arguments(struct bm_dsl *dsl, const GPtrArray *items, struct bm_call_site *site)
{
    for (guint i = 0; items && i < items->len; i++) {
        const struct bm_item *item = bm_item_at(items, i);
        if (!item->name && i > 0 && bm_item_at(items, i - 1)->name) {
            bm_dsl_at(dsl, &item->loc);
            return BM_FAIL(dsl->g, "an argument without a name cannot follow one with a name");
        }
        struct bm_val value = bm_dsl_eval(dsl, item->expr);
        if (!value.kind)
            return false;
        site->args[site->n_args++] = (struct bm_arg){item->name, value, &item->loc};
    }
    bm_dsl_at(dsl, site->loc);
    return true;
}

/* A few layers share a primitive's name. Outside a chain, a call that names only that primitive's
 * attributes is the primitive, as every line of a dump is. */
static bool means_operator(const struct bm_call_site *site, bool piped)
{
    const struct bm_callee *callee = site->callee;
    if (!callee->block || !callee->op)
        return callee->op != NULL;
    bool named = false;
    for (int i = 0; i < site->n_args; i++) {
        if (site->args[i].name && !bm_attr_find(callee->op->attrs, site->args[i].name))
            return false;
        named |= site->args[i].name != NULL;
    }
    return !piped && (named || !callee->op->attrs);
}

/* Max(a, b) is whole as it stands, so x - Max(a, b) may well mean a difference. */
static bool check_needs_pipe(struct bm_dsl *dsl, const struct bm_call_site *site)
{
    const char *name = site->callee->name;
    if (site->callee->op->max_inputs != BM_VARIADIC || site->n_args < 2 || site->args[1].name)
        return true;
    BM_FAIL(dsl->g, "it is not clear whether this '-' subtracts or joins a chain");
    return bm_note(dsl->ctx, "write Sub(x, %s(...)), or %s(x, ...)", name, name);
}

static int find_parameter(const struct bm_stmt *block, const char *name)
{
    for (guint i = 0; i < block->items->len; i++)
        if (strcmp(bm_item_at(block->items, i)->name, name) == 0)
            return (int)i;
    return -1;
}

static GPtrArray *parameter_names(struct bm_ctx *ctx, const struct bm_stmt *block)
{
    GPtrArray *names = bm_list(ctx);
    for (guint i = 0; i < block->items->len; i++)
        g_ptr_array_add(names, (void *)bm_item_at(block->items, i)->name);
    return names;
}

static bool too_many(struct bm_dsl *dsl, const struct bm_call_site *site, int surplus)
{
    const struct bm_arg *arg = &site->args[surplus];
    bm_dsl_at(dsl, arg->loc);
    BM_FAIL(dsl->g, "'%s' has no parameter left for this argument", site->callee->name);
    if (surplus > 0 && arg->value.kind == BM_VAL_INT && arg[-1].value.kind == BM_VAL_INT &&
        arg[-1].value.integer == 0)
        bm_note(dsl->ctx, "a fraction is written with a point, as in 0.25");
    return false;
}

/* Fills `values`, one for each parameter, from the arguments that have no name. Returns how many
 * those are, or -1 after an error. */
static int bind_by_position(struct bm_dsl *dsl, const struct bm_call_site *site,
                            struct bm_val *values)
{
    const GPtrArray *parameters = site->callee->block->items;
    int count = 0;
    while (count < site->n_args && !site->args[count].name)
        count++;
    for (int i = 0; i < count; i++) {
        if (i == (int)parameters->len)
            return too_many(dsl, site, i) - 1;
        if (bm_item_at(parameters, (guint)i)->takes_rest) {
            struct bm_val *rest = BM_NEW(dsl->ctx, struct bm_val, (size_t)(count - i));
            for (int j = i; j < count; j++)
                rest[j - i] = site->args[j].value;
            values[i] = bm_val_list(count - i, rest);
            break;
        }
        values[i] = site->args[i].value;
    }
    return count;
}

static bool bind_by_name(struct bm_dsl *dsl, const struct bm_stmt *block, const struct bm_arg *arg,
                         struct bm_val *values)
{
    int index = find_parameter(block, arg->name);
    bm_dsl_at(dsl, arg->loc);
    if (index < 0) {
        BM_FAIL(dsl->g, "'%s' has no parameter '%s'", block->name, arg->name);
        bm_dsl_suggest(dsl->ctx, arg->name, parameter_names(dsl->ctx, block), "its parameters");
        return false;
    }
    if (values[index].kind)
        return BM_FAIL(dsl->g, "'%s' is given twice", arg->name);
    bool wrap =
        bm_item_at(block->items, (guint)index)->takes_rest && arg->value.kind != BM_VAL_LIST;
    values[index] =
        wrap ? bm_val_list(1, bm_copy(dsl->ctx, &arg->value, sizeof arg->value)) : arg->value;
    return bm_dsl_spend(dsl, index);
}

/* Defines each parameter in the current scope. A default may use the parameters before it. */
static bool bind(struct bm_dsl *dsl, const struct bm_call_site *site)
{
    const struct bm_stmt *block = site->callee->block;
    if (!bm_dsl_spend(dsl, block->items->len))
        return false;
    struct bm_val *values = BM_NEW(dsl->ctx, struct bm_val, block->items->len);
    int positional = bind_by_position(dsl, site, values);
    if (positional < 0)
        return false;
    for (int i = positional; i < site->n_args; i++)
        if (!bind_by_name(dsl, block, &site->args[i], values))
            return false;
    for (guint i = 0; i < block->items->len; i++) {
        const struct bm_item *parameter = bm_item_at(block->items, i);
        bm_dsl_at(dsl, site->loc);
        if (!values[i].kind && parameter->expr)
            values[i] = bm_dsl_eval(dsl, parameter->expr);
        else if (!values[i].kind && parameter->takes_rest)
            values[i] = bm_val_list(0, NULL);
        else if (!values[i].kind)
            return BM_FAIL(dsl->g, "'%s' needs a value for '%s'", block->name, parameter->name);
        if (!values[i].kind)
            return false;
        bm_dsl_define(dsl, parameter->name, values[i]);
    }
    bm_dsl_at(dsl, site->loc);
    return true;
}

static struct bm_val run_body(struct bm_dsl *dsl, const struct bm_call_site *site)
{
    enum { MOST_NOTES = 3 };
    const struct bm_stmt *block = site->callee->block;
    if (!block->body)
        return bm_dsl_find_builtin(block->name)(dsl);
    struct bm_val result = bm_dsl_run_block(dsl, block->body);
    if (!result.kind && block->loc.file && dsl->calls <= MOST_NOTES)
        bm_note(dsl->ctx, "in '%s', called at line %d", block->name, site->loc->line);
    if (result.kind != BM_VAL_NONE || !site->needs_result)
        return result;
    bm_dsl_at(dsl, site->loc);
    return BM_REFUSE(dsl, "'%s' gives nothing to go on with: it needs a 'return'", block->name);
}

static struct bm_val call_block(struct bm_dsl *dsl, const struct bm_call_site *site)
{
    if (dsl->calls == MAX_CALLS)
        return BM_REFUSE(dsl, "calls nest past the limit of %d; does a block call itself for ever?",
                         MAX_CALLS);
    g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);
    const struct bm_scope *caller = dsl->scope;
    struct bm_scope scope = {variables, .outer = site->callee->home};
    dsl->scope = &scope;
    dsl->calls++;
    struct bm_val result = bind(dsl, site) ? run_body(dsl, site) : BM_FAILED;
    dsl->calls--;
    dsl->scope = caller;
    return result;
}

/* Takes `name=` out of the arguments. NULL if there is none. */
static const struct bm_arg *take_name_argument(struct bm_dsl *dsl, struct bm_call_site *site)
{
    for (int i = 0; i < site->n_args; i++) {
        if (g_strcmp0(site->args[i].name, "name") == 0) {
            const struct bm_arg *arg = bm_copy(dsl->ctx, &site->args[i], sizeof *arg);
            site->args[i] = site->args[--site->n_args];
            return arg->value.kind == BM_VAL_NONE ? NULL : arg;
        }
    }
    return NULL;
}

static bool claim_name(struct bm_dsl *dsl, const struct bm_arg *given)
{
    bm_dsl_at(dsl, given->loc);
    if (!bm_val_expect(dsl->g, given->value, BM_VAL_STRING, "a layer's name"))
        return false;
    const char *name = given->value.string;
    if (!*name || strchr(name, ','))
        return BM_FAIL(dsl->g, "a layer's name cannot be empty or hold a comma, as --bm lists it");
    return g_hash_table_add(dsl->layer_names, (void *)name) ||
           BM_FAIL(dsl->g, "there is already a layer named '%s'", name);
}

/* `numbered` is the call's spelling, if that ends in a number. It must be the name that the layer
 * would get anyway, or else relu6 and log2 would quietly mean relu and log. */
static const char *name_layer(struct bm_dsl *dsl, struct bm_call_site *site, const char *numbered)
{
    const struct bm_arg *given = take_name_argument(dsl, site);
    if (given && !numbered)
        return claim_name(dsl, given) ? given->value.string : NULL;
    const char *name = bm_dsl_next_layer_name(dsl, site->callee->name);
    if (!numbered || (!given && strcmp(name, numbered) == 0))
        return name;
    if (given) {
        BM_FAIL(dsl->g, "this layer has both a number and a name; keep one");
    } else {
        BM_FAIL(dsl->g, "this layer is written '%s', but by its place it is '%s'", numbered, name);
        bm_note(dsl->ctx, "%s",
                strcmp(numbered, "relu6") == 0
                    ? "a ReLU that stops at 6 is clip(0, 6)"
                    : "the number only counts layers of one kind, and can be left out");
    }
    return NULL;
}

static struct bm_val call_layer(struct bm_dsl *dsl, struct bm_call_site *site, const char *numbered,
                                bool is_operator)
{
    const char *kind = site->callee->name;
    if (site->n_args == 0 || site->args[0].value.kind != BM_VAL_TENSOR) {
        BM_FAIL(dsl->g, "'%s' has no tensor to work on", kind);
        bm_note(dsl->ctx, "a chain starts with one, as in x - %s(...)", kind);
        return BM_FAILED;
    }
    struct bm_dsl_layer layer = {.name = name_layer(dsl, site, numbered)};
    if (!layer.name)
        return BM_FAILED;
    struct bm_dsl_layer *outer = dsl->layer;
    dsl->layer = &layer;
    dsl->g->loc.node = layer.name;
    dsl->g->loc.op = kind;
    bm_dsl_at(dsl, site->loc);
    struct bm_val result = is_operator ? bm_dsl_apply_operator(dsl, site) : call_block(dsl, site);
    dsl->layer = outer;
    if (!result.kind && site->loc->file && !is_operator)
        bm_note(dsl->ctx, "the input of '%s' is %s", layer.name,
                bm_val_text(dsl->ctx, site->args[0].value));
    return result;
}

struct bm_val bm_dsl_call(struct bm_dsl *dsl, const struct bm_expr *e, struct bm_node *piped,
                          int results)
{
    bm_dsl_at(dsl, &e->loc);
    const struct bm_callee *callee = bm_dsl_callee(dsl, e->name);
    const char *numbered = callee ? NULL : e->name;
    if (!callee && !bm_dsl_variable(dsl, e->name))
        callee = numbered_callee(dsl, e->name, piped);
    if (!callee) {
        bm_dsl_unknown(dsl, e->name, true);
        return BM_FAILED;
    }
    struct bm_arg *args = BM_NEW(dsl->ctx, struct bm_arg, (e->items ? e->items->len : 0) + 1);
    struct bm_call_site site = {callee, &e->loc, args, .results = results, .needs_result = piped};
    if (piped)
        args[site.n_args++] = (struct bm_arg){NULL, bm_val_tensor(piped), &e->loc};
    if (!bm_dsl_eval_arguments(dsl, e->items, &site))
        return BM_FAILED;

    struct bm_loc outer = dsl->g->loc;
    bool is_operator = means_operator(&site, piped || numbered);
    if (is_operator && piped && !check_needs_pipe(dsl, &site))
        return BM_FAILED;
    struct bm_val result;
    if (is_operator ? piped && (numbered || !dsl->layer) : is_layer(callee))
        result = call_layer(dsl, &site, numbered, is_operator);
    else
        result = is_operator ? bm_dsl_apply_operator(dsl, &site) : call_block(dsl, &site);
    dsl->g->loc = outer;
    return result;
}
