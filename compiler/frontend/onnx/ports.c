/* The model's inputs and outputs: fixing open dimensions, binding inputs to constants, and casting
 * f16 and double, which exist only at the ports. */
#include <inttypes.h>

#include "frontend/bind.h"
#include "frontend/onnx/importer.h"
#include "ops/math/math.h"

struct inputs {
    const struct bm_onnx_scope *scope;
    struct bm_graph *g;
    const struct bm_import_options *options;
    GHashTable *sizes; /* int64_t by symbol */
    GHashTable *fed;   /* by input name, the struct bm_type that options->given has for it */
};

static const void *option(GHashTable *table, const char *name)
{
    return table ? g_hash_table_lookup(table, name) : NULL;
}

static const Onnx__TensorType *tensor_type(const Onnx__Port *port)
{
    return port->type ? port->type->tensor_type : NULL;
}

static const Onnx__Shape *declared_shape(const Onnx__Port *port)
{
    return tensor_type(port) ? tensor_type(port)->shape : NULL;
}

static bool is_fixed(const Onnx__Dimension *dim)
{
    return dim->has_dim_value && dim->dim_value >= 0;
}

/* NULL where the dimension is fixed, or open without a name. Some exporters write "?" for that. */
static char *symbol_of(const Onnx__Dimension *dim)
{
    return is_fixed(dim) || !*dim->dim_param || strcmp(dim->dim_param, "?") == 0 ? NULL
                                                                                 : dim->dim_param;
}

static const char *declared_text(struct bm_ctx *ctx, const Onnx__Shape *shape)
{
    GString *text = bm_string(ctx);
    g_string_append_c(text, '[');
    for (size_t i = 0; i < shape->n_dim; i++) {
        const Onnx__Dimension *dim = shape->dim[i];
        g_string_append(text, i ? "," : "");
        if (is_fixed(dim))
            g_string_append_printf(text, "%" PRId64, dim->dim_value);
        else
            g_string_append(text, symbol_of(dim) ? symbol_of(dim) : "?");
    }
    return g_string_append_c(text, ']')->str;
}

/* `text` as one word of a shell command. */
static const char *quoted(struct bm_ctx *ctx, const char *text)
{
    bool plain = !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.:/=-")];
    return plain ? text : bm_own(ctx, g_shell_quote(text), g_free);
}

/* Refuses the options' keys that are not in `known`. */
static void check_keys(struct bm_graph *g, GHashTable *table, const char *flag, const char *what,
                       GPtrArray *known)
{
    if (!table)
        return;
    g_autoptr(GHashTable) set = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < known->len; i++)
        if (g_hash_table_add(set, known->pdata[i]))
            g_string_append_printf(names, "%s'%s'", i ? ", " : "", (char *)known->pdata[i]);
    g_autoptr(GList) keys = g_hash_table_get_keys(table);
    for (const GList *key = keys; key; key = key->next) {
        if (g_hash_table_contains(set, key->data))
            continue;
        BM_FAIL(g, "%s names '%s', but the model has no such %s", flag, (char *)key->data, what);
        bm_note(g->ctx, "it has %s", names->len ? names->str : "none");
    }
}

static void check_options(const struct inputs *inputs, const Onnx__Graph *graph)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) fed = g_ptr_array_new();
    g_autoptr(GPtrArray) symbols = g_ptr_array_new();
    for (size_t i = 0; i < graph->n_input; i++) {
        const Onnx__Shape *shape = declared_shape(graph->input[i]);
        g_ptr_array_add(all, graph->input[i]->name);
        if (!bm_onnx_find(inputs->scope, graph->input[i]->name))
            g_ptr_array_add(fed, graph->input[i]->name);
        for (size_t k = 0; shape && k < shape->n_dim; k++)
            if (symbol_of(shape->dim[k]))
                g_ptr_array_add(symbols, symbol_of(shape->dim[k]));
    }
    check_keys(inputs->g, inputs->options->dims, "--dim", "open dimension", symbols);
    check_keys(inputs->g, inputs->options->shapes, "--input-shape", "input", fed);
    check_keys(inputs->g, inputs->options->bound, "--bind", "input", all);
}

static void match_given_types(struct inputs *inputs, const Onnx__Graph *graph)
{
    const struct bm_import_options *options = inputs->options;
    int position = 0;
    for (size_t i = 0; i < graph->n_input && position < options->n_given; i++) {
        char *name = graph->input[i]->name;
        if (bm_onnx_find(inputs->scope, name) || option(options->bound, name))
            continue;
        const Onnx__Shape *shape = declared_shape(graph->input[i]);
        const struct bm_type *type = options->given[position++];
        if (type && (!shape || shape->n_dim == (size_t)type->rank))
            g_hash_table_insert(inputs->fed, name, (void *)type);
    }
}

/* Where a symbol's size may come from, best first. */
enum source { FROM_DIM, FROM_INPUT_SHAPE, FROM_FED_TENSOR, FROM_BEING_FIRST, SOURCES };

static const int64_t *size_from(const struct inputs *inputs, enum source source,
                                const Onnx__Port *port, size_t axis)
{
    static const int64_t one = 1;
    const Onnx__Shape *shape = declared_shape(port);
    const struct bm_ints *given = option(inputs->options->shapes, port->name);
    const struct bm_type *fed = option(inputs->fed, port->name);
    switch (source) {
    case FROM_DIM:
        return option(inputs->options->dims, symbol_of(shape->dim[axis]));
    case FROM_INPUT_SHAPE:
        return given && (size_t)given->n == shape->n_dim ? &given->v[axis] : NULL;
    case FROM_FED_TENSOR:
        return fed ? &fed->dim[axis] : NULL;
    default:
        return axis == 0 ? &one : NULL;
    }
}

static void size_symbols(struct inputs *inputs, enum source source, const Onnx__Port *port)
{
    const Onnx__Shape *shape = declared_shape(port);
    for (size_t axis = 0; shape && axis < shape->n_dim; axis++) {
        char *symbol = symbol_of(shape->dim[axis]);
        if (symbol && !option(inputs->sizes, symbol))
            g_hash_table_insert(inputs->sizes, symbol,
                                (void *)size_from(inputs, source, port, axis));
    }
}

/* -1 if nothing fixes it. */
static int64_t size_of(const struct inputs *inputs, const Onnx__Dimension *dim)
{
    const int64_t *size = symbol_of(dim) ? option(inputs->sizes, symbol_of(dim)) : NULL;
    return is_fixed(dim) ? dim->dim_value : size ? *size : -1;
}

static bool refuse_open(const struct inputs *inputs, const Onnx__Port *port,
                        const struct bm_type *type)
{
    struct bm_ctx *ctx = inputs->g->ctx;
    const Onnx__Shape *shape = declared_shape(port);
    GString *by_symbol = bm_string(ctx);
    GString *by_shape = bm_string(ctx);
    bool all_named = true;
    g_string_printf(by_shape, "%s=", port->name);
    for (int i = 0; i < type->rank; i++) {
        const char *symbol = symbol_of(shape->dim[i]);
        g_string_append(by_shape, i ? "x" : "");
        g_string_append(by_shape,
                        type->dim[i] < 0 ? "N" : bm_format(ctx, "%" PRId64, type->dim[i]));
        if (type->dim[i] < 0 && symbol) {
            const char *flag =
                bm_format(ctx, "--dim %s ", quoted(ctx, bm_format(ctx, "%s=N", symbol)));
            g_string_append(by_symbol, strstr(by_symbol->str, flag) ? "" : flag);
        }
        all_named &= type->dim[i] >= 0 || symbol;
    }
    BM_FAIL(inputs->g, "input '%s' has the open shape %s, and bmcc needs every size", port->name,
            declared_text(ctx, shape));
    return bm_note(ctx, "add %s%s--input-shape %s, with a size for each N",
                   all_named ? by_symbol->str : "", all_named ? "or " : "",
                   quoted(ctx, by_shape->str));
}

static bool take_given_shape(const struct inputs *inputs, const Onnx__Port *port,
                             struct bm_ints given, struct bm_type *type)
{
    struct bm_graph *g = inputs->g;
    const Onnx__Shape *shape = declared_shape(port);
    bool fits = !shape || shape->n_dim == (size_t)given.n;
    type->rank = given.n;
    for (int i = 0; i < MIN(given.n, BM_MAX_RANK); i++) {
        int64_t size = shape && fits ? size_of(inputs, shape->dim[i]) : -1;
        type->dim[i] = given.v[i];
        fits = fits && (size < 0 || size == given.v[i]);
    }
    if (!bm_type_check(g->ctx, &g->loc, type))
        return false;
    if (fits)
        return true;
    BM_FAIL(g, "input '%s' has the shape %s, which %s does not fit", port->name,
            declared_text(g->ctx, shape), bm_shape_text(g->ctx, type));
    return bm_note(g->ctx, "only open dimensions can be set, and each name has one size");
}

static bool input_shape(const struct inputs *inputs, const Onnx__Port *port, struct bm_type *type)
{
    struct bm_graph *g = inputs->g;
    const Onnx__Shape *shape = declared_shape(port);
    const struct bm_ints *given = option(inputs->options->shapes, port->name);
    if (given)
        return take_given_shape(inputs, port, *given, type);
    const struct bm_type *fed = option(inputs->fed, port->name);
    if (!shape && fed)
        return take_given_shape(inputs, port, (struct bm_ints){fed->rank, fed->dim}, type);
    if (!shape) {
        BM_FAIL(g, "input '%s' has no shape", port->name);
        return bm_note(g->ctx, "add --input-shape %s, with its sizes",
                       quoted(g->ctx, bm_format(g->ctx, "%s=AxBxC", port->name)));
    }
    type->rank = (int)shape->n_dim;
    if (type->rank > BM_MAX_RANK)
        return bm_type_check(g->ctx, &g->loc, type);
    bool open = false;
    for (int i = 0; i < type->rank; i++) {
        int64_t size = size_of(inputs, shape->dim[i]);
        type->dim[i] = size >= 0 ? size : fed ? fed->dim[i] : i == 0 ? 1 : -1;
        open |= type->dim[i] < 0;
    }
    return !open || refuse_open(inputs, port, type);
}

static bool check_element_type(struct bm_graph *g, const char *kind, const Onnx__Port *port)
{
    int32_t dtype = tensor_type(port)->elem_type;
    return bm_dtype_name(dtype) || BM_FAIL(g, "%s '%s' has %s, which is not supported", kind,
                                           port->name, bm_foreign_dtype_name(g->ctx, dtype));
}

/* A list of values takes the declared shape, where that is fixed. */
static bool bound_shape(const struct inputs *inputs, const Onnx__Port *port,
                        const struct bm_type *given, struct bm_type *type)
{
    struct bm_graph *g = inputs->g;
    const Onnx__Shape *shape = declared_shape(port);
    bool fixed = shape != NULL;
    for (size_t i = 0; fixed && i < shape->n_dim; i++)
        fixed = is_fixed(shape->dim[i]);
    bool reshaped = given->rank <= 1 && shape && (fixed || shape->n_dim != (size_t)given->rank);
    if (!reshaped) {
        struct inputs alone = *inputs;
        alone.sizes = inputs->options->dims;
        return take_given_shape(&alone, port, (struct bm_ints){given->rank, given->dim}, type);
    }
    if (!input_shape(inputs, port, type) || !bm_type_check(g->ctx, &g->loc, type))
        return false;
    return bm_type_count(type) == bm_type_count(given) ||
           BM_FAIL(g, "--bind gives input '%s' %" PRId64 " values, but its shape is %s", port->name,
                   bm_type_count(given), bm_shape_text(g->ctx, type));
}

static struct bm_node *bound_input(const struct inputs *inputs, const Onnx__Port *port,
                                   const struct bm_tensor *given, struct bm_type type)
{
    struct bm_graph *g = inputs->g;
    if (!bound_shape(inputs, port, &given->type, &type))
        return NULL;
    struct bm_tensor tensor = {type, bm_bound_values(g, port->name, given, type.dtype)};
    if (!tensor.data)
        return NULL;
    tensor = bm_onnx_computable(g->ctx, tensor);
    return bm_const(g, tensor.type, tensor.data);
}

static struct bm_node *import_input(const struct inputs *inputs, const Onnx__Port *port)
{
    struct bm_graph *g = inputs->g;
    if (!tensor_type(port)) {
        BM_FAIL(g,
                "input '%s' is not a tensor: sequences, maps and optional values are not supported",
                port->name);
        return NULL;
    }
    if (!check_element_type(g, "input", port))
        return NULL;
    struct bm_type type = {.dtype = (enum bm_dtype)tensor_type(port)->elem_type};
    const struct bm_tensor *bound = option(inputs->options->bound, port->name);
    if (bound)
        return bound_input(inputs, port, bound, type);
    if (!input_shape(inputs, port, &type))
        return NULL;
    g->loc.node = port->name;
    struct bm_node *x = bm_add_input(g, port->name, type);
    return bm_dtype_is_float(type.dtype) ? bm_cast(g, x, BM_F32) : x;
}

void bm_onnx_import_inputs(const struct bm_onnx_scope *scope, const Onnx__Graph *graph,
                           const struct bm_import_options *options)
{
    struct bm_graph *g = scope->importer->g;
    struct inputs inputs = {scope, g, options, bm_table(g->ctx, g_str_hash, g_str_equal),
                            bm_table(g->ctx, g_str_hash, g_str_equal)};
    check_options(&inputs, graph);
    match_given_types(&inputs, graph);
    for (enum source source = FROM_DIM; source < SOURCES; source++)
        for (size_t i = 0; i < graph->n_input; i++)
            size_symbols(&inputs, source, graph->input[i]);
    for (size_t i = 0; i < graph->n_input; i++) {
        const Onnx__Port *port = graph->input[i];
        /* An initializer that is listed as an input is a constant, which --bind may replace. */
        struct bm_onnx_value *stored = bm_onnx_find(scope, port->name);
        bool is_initializer = stored && (stored->dense || stored->sparse);
        g->loc = (struct bm_loc){.file = g->file};
        if (!is_initializer)
            bm_onnx_define(scope, port->name,
                           (struct bm_onnx_value){.node = import_input(&inputs, port)});
        else if (option(options->bound, port->name))
            *stored = (struct bm_onnx_value){.node = import_input(&inputs, port)};
    }
}

static struct bm_node *as_declared(struct bm_graph *g, const Onnx__Port *port, struct bm_node *y)
{
    /* ZipMap's result is declared as a sequence. */
    if (!tensor_type(port) || !tensor_type(port)->elem_type)
        return y;
    if (!check_element_type(g, "output", port))
        return NULL;
    enum bm_dtype declared = (enum bm_dtype)tensor_type(port)->elem_type;
    if (y->type.dtype == declared)
        return y;
    if (y->type.dtype == BM_F32 && bm_dtype_is_float(declared)) {
        g->loc.node = port->name;
        return bm_cast(g, y, declared);
    }
    BM_FAIL(g, "output '%s' is declared as %s, but the model computes %s", port->name,
            bm_dtype_name(declared), bm_dtype_name(y->type.dtype));
    return NULL;
}

void bm_onnx_import_outputs(const struct bm_onnx_scope *scope, const Onnx__Graph *graph)
{
    struct bm_graph *g = scope->importer->g;
    if (!graph->n_output)
        bm_error(g->ctx, BM_IN_FILE(g->file), "the model has no outputs");
    for (size_t i = 0; i < graph->n_output; i++) {
        const Onnx__Port *port = graph->output[i];
        struct bm_node *y;
        g->loc = (struct bm_loc){.file = g->file};
        if (!bm_onnx_use(scope, port->name, &y))
            continue;
        if (!y)
            BM_FAIL(g, "output %zu ('%s') has no value", i + 1, port->name);
        else if (g_hash_table_contains(scope->importer->labels, y) || (y = as_declared(g, port, y)))
            bm_add_output(g, port->name, y);
    }
}
