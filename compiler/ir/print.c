/* Printing a graph in the core of the DSL.
 *
 *     conv1: f32[1,24,24,8] = fconv(x, conv1_const, conv1_const.1, ...) @ "conv1" "Conv"
 *
 * A line's variable is made from its node's name, and `@` gives that name exactly where the two
 * differ. Constants that are long, or that decimals cannot spell, go to `data` lines at the end.
 * Attributes are printed even at their defaults, so a dump outlives a change of default. */
#include "ir/print.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

enum { MOST_ELEMENTS_IN_LINE = 16, LONGEST_VARIABLE = 40 };

struct printer {
    struct bm_ctx *ctx;
    GString *out, *data;
    const char **variables; /* by node id */
    GHashTable *stems;      /* to how many variables have each */
};

static void append_string(GString *out, const char *text)
{
    char quote = strchr(text, '"') && !strchr(text, '\'') ? '\'' : '"';
    bool is_utf8 = g_utf8_validate(text, -1, NULL);
    g_string_append_c(out, quote);
    for (const char *c = text; *c; c++) {
        if (*c == quote || *c == '\\')
            g_string_append_printf(out, "\\%c", *c);
        else if (g_ascii_iscntrl(*c) || (!is_utf8 && !g_ascii_isprint(*c)))
            g_string_append_printf(out, "\\x%02X", (unsigned char)*c);
        else
            g_string_append_c(out, *c);
    }
    g_string_append_c(out, quote);
}

const char *bm_full_type_text(struct bm_ctx *ctx, const struct bm_type *type)
{
    const struct bm_word *word = &type->word;
    GString *text = g_string_append(bm_string(ctx), bm_type_text(ctx, type));
    if (word->bits) {
        g_string_append_printf(text, " word(bits=%" PRId64 ", scale=", word->bits);
        bm_append_float(text, word->scale);
        g_string_append_printf(text, ", zero=%" PRId64 ")", word->zero);
    }
    return text->str;
}

static void append_scalar(GString *out, struct bm_value value)
{
    if (value.kind == BM_ATTR_INT)
        g_string_append_printf(out, "%" PRId64, value.integer);
    else if (value.kind == BM_ATTR_FLOAT)
        bm_append_float(out, value.real);
    else
        append_string(out, value.string);
}

static struct bm_value entry_of(struct bm_value list, int i)
{
    if (list.kind == BM_ATTR_INTS)
        return (struct bm_value){BM_ATTR_INT, .integer = list.ints.v[i]};
    if (list.kind == BM_ATTR_FLOATS)
        return (struct bm_value){BM_ATTR_FLOAT, .real = list.floats.v[i]};
    return (struct bm_value){BM_ATTR_STRING, .string = list.strings.v[i]};
}

static const char *list_text(struct bm_ctx *ctx, struct bm_value list, int count)
{
    GString *text = g_string_append_c(bm_string(ctx), '[');
    for (int i = 0; i < count; i++)
        append_scalar(g_string_append(text, i ? "," : ""), entry_of(list, i));
    return g_string_append_c(text, ']')->str;
}

const char *bm_attr_text(struct bm_ctx *ctx, const struct bm_op *op, const struct bm_attr *attr,
                         const void *attrs)
{
    struct bm_value value = bm_attr_get(attr, attrs);
    switch (value.kind) {
    case BM_ATTR_INTS:
        return value.ints.v || attr->required ? list_text(ctx, value, value.ints.n) : NULL;
    case BM_ATTR_FLOATS:
        return value.floats.v || attr->required ? list_text(ctx, value, value.floats.n) : NULL;
    case BM_ATTR_STRINGS:
        return value.strings.v || attr->required ? list_text(ctx, value, value.strings.n) : NULL;
    case BM_ATTR_TENSOR:
        return value.tensor ? bm_full_type_text(ctx, &value.tensor->type) : NULL;
    case BM_ATTR_STRING:
        if (!value.string)
            return NULL;
        break;
    case BM_ATTR_INT:
        /* As a default, either extreme means "not set". */
        if ((value.integer == INT64_MIN || value.integer == INT64_MAX) && op->defaults &&
            !attr->required && bm_attr_equal(attr, attrs, op->defaults))
            return NULL;
        break;
    default:
        break;
    }
    GString *text = bm_string(ctx);
    append_scalar(text, value);
    return text->str;
}

/* Stems hold no point, so those that get a number cannot meet another stem. */
static const char *new_variable(struct printer *p, const char *wish)
{
    char *stem = bm_format(p->ctx, "%.*s", LONGEST_VARIABLE, bm_identifier(p->ctx, wish));
    int *count = g_hash_table_lookup(p->stems, stem);
    if (count)
        return bm_format(p->ctx, "%s.%d", stem, ++*count);
    g_hash_table_insert(p->stems, stem, BM_NEW(p->ctx, int, 1));
    return stem;
}

static bool fits_in_line(const struct bm_tensor *tensor)
{
    enum bm_dtype dtype = tensor->type.dtype;
    int64_t count = bm_type_count(&tensor->type);
    if (count > MOST_ELEMENTS_IN_LINE)
        return false;
    for (int64_t i = 0; i < count; i++)
        if (dtype == BM_F64 || dtype == BM_U64 || isnan(bm_load_real(tensor->data, dtype, i)))
            return false;
    return true;
}

static void print_tensor(struct printer *p, const struct bm_tensor *tensor, const char *name)
{
    const struct bm_type *type = &tensor->type;
    if (!fits_in_line(tensor)) {
        g_autofree char *base64 = g_base64_encode(tensor->data, bm_type_bytes(type));
        g_string_append_printf(p->data, "data %s \"%s\"\n", name, base64);
        g_string_append_printf(p->out, "stored(%s, \"%s\")", bm_full_type_text(p->ctx, type), name);
        return;
    }
    g_string_append_printf(p->out, "%s {", bm_full_type_text(p->ctx, type));
    for (int64_t i = 0; i < bm_type_count(type); i++) {
        g_string_append(p->out, i ? ", " : "");
        if (bm_dtype_is_float(type->dtype))
            bm_append_float(p->out, (float)bm_load_real(tensor->data, type->dtype, i));
        else
            g_string_append_printf(p->out, "%" PRId64, bm_load_int(tensor->data, type->dtype, i));
    }
    g_string_append_c(p->out, '}');
}

static void print_call(struct printer *p, const struct bm_node *n)
{
    const char *comma = "";
    g_string_append_printf(p->out, ": %s = %s(", bm_full_type_text(p->ctx, &n->type), n->op->name);
    for (int i = 0; i < n->n_in; i++, comma = ", ")
        g_string_append_printf(p->out, "%s%s", comma, p->variables[n->in[i]->id]);
    for (const struct bm_attr *attr = n->op->attrs; attr && attr->name; attr++) {
        const char *text = bm_attr_text(p->ctx, n->op, attr, n->attrs);
        if (!text)
            continue;
        g_string_append_printf(p->out, "%s%s=", comma, attr->name);
        if (attr->kind == BM_ATTR_TENSOR)
            print_tensor(p, bm_attr_get(attr, n->attrs).tensor, new_variable(p, attr->name));
        else
            g_string_append(p->out, text);
        comma = ", ";
    }
    g_string_append_c(p->out, ')');
}

static void print_node(struct printer *p, const struct bm_node *n)
{
    const char *name = n->loc.node ? n->loc.node : "";
    const char *wish = *name ? name : n->op->name;
    /* A layer's weights share its name, which is better spent on its result. */
    if (n->data && n->loc.op)
        wish = bm_format(p->ctx, "%s_const", name);
    const char *variable = p->variables[n->id] = new_variable(p, wish);
    g_string_append(p->out, variable);
    if (n->data) {
        g_string_append(p->out, " = ");
        print_tensor(p, &(struct bm_tensor){n->type, n->data}, variable);
    } else {
        print_call(p, n);
    }
    if (n->loc.op || strcmp(name, variable) != 0)
        append_string(g_string_append(p->out, " @ "), name);
    if (n->loc.op)
        append_string(g_string_append_c(p->out, ' '), n->loc.op);
    g_string_append_c(p->out, '\n');
}

static void print_input(struct printer *p, const struct bm_node *n)
{
    const char *variable = p->variables[n->id] = new_variable(p, n->loc.node);
    g_string_append_printf(p->out, "input %s", variable);
    if (strcmp(variable, n->loc.node) != 0)
        append_string(g_string_append_c(p->out, ' '), n->loc.node);
    g_string_append_printf(p->out, ": %s\n", bm_full_type_text(p->ctx, &n->type));
}

static void print_output(struct printer *p, const struct bm_output *output)
{
    append_string(g_string_append(p->out, "output "), output->name);
    g_string_append_printf(p->out, " = %s\n", p->variables[output->node->id]);
}

static gboolean print_metadata(void *key, void *value, void *out)
{
    append_string(g_string_append(out, "meta "), key);
    append_string(g_string_append(out, " = "), value);
    g_string_append_c(out, '\n');
    return FALSE;
}

void bm_print_ir(GString *out, const struct bm_graph *g)
{
    struct bm_ctx *ctx = bm_ctx_new();
    struct printer p = {ctx, out, bm_string(ctx), BM_NEW(ctx, const char *, (size_t)g->n_ids),
                        bm_table(ctx, g_str_hash, g_str_equal)};
    /* Words that a dump uses with another meaning. */
    static const char *const taken[] = {"inf", "nan", "else"};
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        new_variable(&p, taken[i]);

    g_string_append_printf(out, "bmn %d\n", BM_DSL_VERSION);
    g_tree_foreach(g->metadata, print_metadata, out);
    g_string_append_c(out, '\n');
    for (int i = 0; i < g->n_inputs; i++)
        print_input(&p, g->inputs[i]);
    BM_FOR_NODES (n, g)
        if (n->op != &bm_op_input)
            print_node(&p, n);
    for (int i = 0; i < g->n_outputs; i++)
        print_output(&p, &g->outputs[i]);
    if (p.data->len)
        g_string_append_printf(
            out, "\n# Elements in row-major order, little-endian, as base64.\n%s", p.data->str);
    bm_ctx_free(ctx);
}
