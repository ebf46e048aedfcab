/* Inputs, outputs and named sizes, and the options that set them: --dim, --input-shape, --bind. */
#include <inttypes.h>

#include "base/text.h"
#include "frontend/bind.h"
#include "frontend/dsl/eval.h"

static const void *option(GHashTable *table, const char *name)
{
    return table ? g_hash_table_lookup(table, name) : NULL;
}

static void define_dim(struct bm_dsl *dsl, const char *name, int64_t usual)
{
    const int64_t *given = option(dsl->options.dims, name);
    g_hash_table_add(dsl->dims, (void *)name);
    bm_dsl_define(dsl, name, bm_val_int(given ? *given : usual));
}

bool bm_dsl_dim(struct bm_dsl *dsl, const struct bm_stmt *s)
{
    struct bm_val usual;
    if (g_hash_table_contains(dsl->dims, s->name))
        return BM_FAIL(dsl->g, "'%s' already has its size; 'dim' comes first, and once", s->name);
    if (!bm_dsl_eval_as(dsl, s->expr, BM_VAL_INT, "a dim", &usual))
        return false;
    define_dim(dsl, s->name, usual.integer);
    return true;
}

/* A name in an input's shape that nothing has defined is an open dimension. */
static bool settle_open_dims(struct bm_dsl *dsl, const GPtrArray *dims, struct bm_ints shape)
{
    for (guint i = 0; i < dims->len; i++) {
        const struct bm_expr *e = bm_item_at(dims, i)->expr;
        if (e->kind != BM_EXPR_NAME || bm_dsl_variable(dsl, e->name))
            continue;
        if (i > 0 && (int)i >= shape.n && !option(dsl->options.dims, e->name)) {
            bm_dsl_at(dsl, &e->loc);
            BM_FAIL(dsl->g, "the dimension '%s' is open", e->name);
            return bm_note(dsl->ctx, "fix it with --dim %s=N, or with a line 'dim %s = N' above",
                           e->name, e->name);
        }
        define_dim(dsl, e->name, (int)i < shape.n ? shape.v[i] : 1);
    }
    return true;
}

static bool reshape_input(struct bm_dsl *dsl, const struct bm_stmt *s, struct bm_ints shape,
                          struct bm_type *type)
{
    if (shape.n != type->rank)
        return BM_FAIL(dsl->g, "input '%s' has %d dimensions, but --input-shape gives %d", s->text,
                       type->rank, shape.n);
    for (int i = 0; i < shape.n; i++) {
        const struct bm_expr *e =
            i < (int)s->type->items->len ? bm_item_at(s->type->items, (guint)i)->expr : NULL;
        bool is_dim = e && e->kind == BM_EXPR_NAME && g_hash_table_contains(dsl->dims, e->name);
        if (is_dim && option(dsl->options.dims, e->name) && type->dim[i] != shape.v[i])
            return BM_FAIL(dsl->g,
                           "--dim makes '%s' %" PRId64 ", but --input-shape makes it %" PRId64,
                           e->name, type->dim[i], shape.v[i]);
        if (is_dim)
            define_dim(dsl, e->name, shape.v[i]);
        type->dim[i] = shape.v[i];
    }
    return bm_type_check(dsl->ctx, &dsl->g->loc, type);
}

/* Values typed on the command line lack the input's shape. */
static struct bm_node *bound_input(struct bm_dsl *dsl, const char *port, const struct bm_type *type,
                                   const struct bm_tensor *bound)
{
    int64_t count = bm_type_count(type);
    if (bm_type_count(&bound->type) != count ||
        (bound->type.rank > 1 && !bm_same_shape(&bound->type, type))) {
        BM_FAIL(dsl->g, "input '%s' is %s, but --bind gives %s", port, bm_type_text(dsl->ctx, type),
                bm_type_text(dsl->ctx, &bound->type));
        return NULL;
    }
    const void *values = bm_bound_values(dsl->g, port, bound, type->dtype);
    return values ? bm_const(dsl->g, *type, values) : NULL;
}

static struct bm_ints shape_if_fits(const struct bm_type *type, const struct bm_stmt *input)
{
    bool fits = type && type->rank == (int)input->type->items->len;
    return fits ? (struct bm_ints){type->rank, type->dim} : (struct bm_ints){0};
}

/* Of the tensor that will be fed to the next input, if that is known. */
static struct bm_ints fed_shape(const struct bm_dsl *dsl, const struct bm_stmt *input)
{
    int index = dsl->g->n_inputs;
    return shape_if_fits(index < dsl->options.n_given ? dsl->options.given[index] : NULL, input);
}

bool bm_dsl_input(struct bm_dsl *dsl, const struct bm_stmt *s)
{
    if (g_hash_table_contains(dsl->inputs, s->text))
        return BM_FAIL(dsl->g, "there is already an input named '%s'", s->text);
    const struct bm_ints *shape = option(dsl->options.shapes, s->text);
    const struct bm_tensor *bound = option(dsl->options.bound, s->text);
    struct bm_type type;
    struct bm_ints sizes = shape   ? *shape
                           : bound ? shape_if_fits(&bound->type, s)
                                   : fed_shape(dsl, s);
    if (!settle_open_dims(dsl, s->type->items, sizes) || !bm_dsl_type(dsl, s->type, &type) ||
        (shape && !reshape_input(dsl, s, *shape, &type)))
        return false;
    bm_dsl_at(dsl, &s->loc);
    dsl->g->loc.node = s->text;
    struct bm_node *input =
        bound ? bound_input(dsl, s->text, &type, bound) : bm_add_input(dsl->g, s->text, type);
    if (!input)
        return false;
    g_hash_table_insert(dsl->inputs, (void *)s->text, input);
    bm_dsl_define(dsl, s->name, bm_val_tensor(input));
    return true;
}

/* An output takes the name of its variable, unless an input that is another tensor has it. */
static const char *port_name(struct bm_dsl *dsl, const struct bm_item *item)
{
    if (item->name)
        return item->name;
    if (item->expr->kind == BM_EXPR_NAME) {
        const struct bm_node *input = g_hash_table_lookup(dsl->inputs, item->expr->name);
        const struct bm_val *variable = bm_dsl_variable(dsl, item->expr->name);
        if (!input || (variable && variable->kind == BM_VAL_TENSOR && variable->tensor == input))
            return item->expr->name;
    }
    int index = dsl->g->n_outputs;
    return index ? bm_format(dsl->ctx, "output_%d", index) : "output";
}

bool bm_dsl_output(struct bm_dsl *dsl, const struct bm_stmt *s)
{
    for (guint i = 0; i < s->items->len; i++) {
        const struct bm_item *item = bm_item_at(s->items, i);
        const char *name = port_name(dsl, item);
        struct bm_val value;
        dsl->g->loc.node = name;
        if (!bm_dsl_eval_as(dsl, item->expr, BM_VAL_TENSOR, "an output", &value))
            return false;
        bm_add_output(dsl->g, name, value.tensor);
    }
    return true;
}

static GPtrArray *sorted_keys(struct bm_ctx *ctx, GHashTable *table)
{
    GPtrArray *keys = bm_list(ctx);
    if (table)
        bm_dsl_add_names(keys, table);
    bm_sort_names(keys);
    return keys;
}

static bool check_used(struct bm_dsl *dsl, const char *flag, GHashTable *given, const char *what,
                       GHashTable *known)
{
    GPtrArray *names = sorted_keys(dsl->ctx, given);
    for (guint i = 0; i < names->len; i++) {
        const char *name = g_ptr_array_index(names, i);
        if (g_hash_table_contains(known, name))
            continue;
        bm_error(dsl->ctx, BM_IN_FILE(dsl->g->file), "%s names '%s', but the model has no such %s",
                 flag, name, what);
        bm_dsl_suggest(dsl->ctx, name, sorted_keys(dsl->ctx, known), "it has");
        return false;
    }
    return true;
}

bool bm_dsl_check_options_used(struct bm_dsl *dsl)
{
    return check_used(dsl, "--dim", dsl->options.dims, "dimension", dsl->dims) &&
           check_used(dsl, "--input-shape", dsl->options.shapes, "input", dsl->inputs) &&
           check_used(dsl, "--bind", dsl->options.bound, "input", dsl->inputs);
}
