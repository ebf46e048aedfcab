/* Drawing a graph with Graphviz: a box for each computed node, and its type on the arrows that
 * leave it. Constants are listed in the boxes that use them, which keeps a network one column wide.
 */
#include "backends/dot/dot.h"

#include "ir/print.h"

enum { LONGEST_LINE = 60, MOST_CONSTANTS = 8, LABEL_WIDTH = 44 };

/* Appends one line of a quoted label. Graphviz gives a meaning to backslashes and to entities. */
static void append_text(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    const char *c = valid;
    for (int length = 0; *c && length < LONGEST_LINE; length++, c = g_utf8_next_char(c)) {
        if (*c == '"' || *c == '\\')
            g_string_append_printf(out, "\\%c", *c);
        else if (*c == '&')
            g_string_append(out, "&amp;");
        else
            g_string_append_unichar(out, g_ascii_iscntrl(*c) ? ' ' : g_utf8_get_char(c));
    }
    if (*c)
        g_string_append(out, "...");
}

static void append_line(GString *out, const char *text)
{
    append_text(g_string_append(out, "\\n"), text);
}

/* Lists that are empty, as all of an fc layer's are, say nothing. */
static void append_attributes(struct bm_ctx *ctx, GString *out, const struct bm_node *n)
{
    GString *line = bm_string(ctx);
    for (const struct bm_attr *attr = n->op->attrs; attr && attr->name; attr++) {
        const char *text = bm_attr_text(ctx, n->op, attr, n->attrs);
        if (!text || strcmp(text, "[]") == 0)
            continue;
        if (line->len && line->len + strlen(attr->name) + strlen(text) > LABEL_WIDTH) {
            append_line(out, line->str);
            g_string_truncate(line, 0);
        }
        g_string_append_printf(line, "%s%s=%s", line->len ? "  " : "", attr->name, text);
    }
    if (line->len)
        append_line(out, line->str);
}

static void append_constants(struct bm_ctx *ctx, GString *out, const struct bm_node *n)
{
    int count = 0;
    for (int i = 0; i < n->n_in; i++)
        if (n->in[i]->data && ++count <= MOST_CONSTANTS)
            append_line(out, bm_format(ctx, "const %s", bm_type_text(ctx, &n->in[i]->type)));
    if (count > MOST_CONSTANTS)
        append_line(out, bm_format(ctx, "and %d more", count - MOST_CONSTANTS));
}

static void draw_arrow(struct bm_ctx *ctx, GString *out, const struct bm_node *from, const char *to)
{
    g_string_append_printf(out, "    n%d -> %s [label=\" %s\"];\n", from->id, to,
                           bm_full_type_text(ctx, &from->type));
}

static void draw_port(GString *out, const char *id, const char *name)
{
    g_string_append_printf(out, "    %s [shape=ellipse, fillcolor=\"#dff0d8\", label=\"", id);
    append_text(out, name);
    g_string_append(out, "\"];\n");
}

static void draw_node(struct bm_ctx *ctx, GString *out, const struct bm_node *n)
{
    const char *id = bm_format(ctx, "n%d", n->id);
    if (n->op == &bm_op_input) {
        draw_port(out, id, n->loc.node);
        return;
    }
    g_string_append_printf(out, "    %s [%slabel=\"", id,
                           n->op->traits & BM_LAYER ? "fillcolor=\"#d9e8f7\", " : "");
    if (n->loc.node) {
        append_text(out, n->loc.node);
        g_string_append(out, ": ");
    }
    g_string_append(out, n->op->name);
    append_attributes(ctx, out, n);
    append_constants(ctx, out, n);
    g_string_append(out, "\"];\n");
    for (int i = 0; i < n->n_in; i++)
        if (!n->in[i]->data)
            draw_arrow(ctx, out, n->in[i], id);
}

void bm_print_dot(GString *out, const struct bm_graph *g, const char *name)
{
    struct bm_ctx *ctx = bm_ctx_new();
    append_text(g_string_append(out, "digraph \""), name);
    g_string_append(out, "\" {\n"
                         "    node [shape=box, style=\"rounded,filled\", fillcolor=\"#f5f5f5\", "
                         "fontname=Helvetica, fontsize=10];\n"
                         "    edge [fontname=Helvetica, fontsize=9];\n");
    BM_FOR_NODES (n, g)
        if (!n->data)
            draw_node(ctx, out, n);
    for (int i = 0; i < g->n_outputs; i++) {
        const struct bm_output *output = &g->outputs[i];
        const char *id = bm_format(ctx, "output%d", i);
        if (output->node->data)
            draw_node(ctx, out, output->node);
        draw_port(out, id, output->name);
        draw_arrow(ctx, out, output->node, id);
    }
    g_string_append(out, "}\n");
    bm_ctx_free(ctx);
}
