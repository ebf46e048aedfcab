/* Prints NAME.h. */
#include "backends/c/api.h"

#include <inttypes.h>

#include "backends/c/literal.h"
#include "base/files.h"
#include "base/text.h"

void bm_append_c_signature(GString *out, const struct bm_graph *g, const char *function)
{
    g_string_append_printf(out, "void %s(", function);
    for (int i = 0; i < g->n_inputs; i++)
        g_string_append_printf(out, "const %s *input%d, ",
                               bm_dtype_c_name(g->inputs[i]->type.dtype), i);
    for (int i = 0; i < g->n_outputs; i++)
        g_string_append_printf(out, "%s *output%d, ",
                               bm_dtype_c_name(g->outputs[i].node->type.dtype), i);
    g_string_append(out, "void *workspace)");
}

static void append_port(GString *out, struct bm_ctx *ctx, const char *macro, const char *name,
                        const struct bm_node *port, const struct bm_node *raw)
{
    g_string_append_printf(out, "\n/* '%s': %s", bm_comment_text(ctx, name),
                           bm_type_text(ctx, &port->type));
    const struct bm_word *word = raw ? &raw->type.word : NULL;
    if (word)
        g_string_append_printf(out, "; raw, %s words of %d bits, for values from %g to %g",
                               word->is_signed ? "signed" : "unsigned", (int)word->bits,
                               word->scale * (double)(bm_word_min(word) - word->zero),
                               word->scale * (double)(bm_word_max(word) - word->zero));
    g_string_append_printf(out, " */\n#define %s_COUNT %" PRId64 "\n", macro,
                           bm_type_count(&port->type));
    if (raw) {
        g_string_append_printf(out, "#define %s_SCALE ", macro);
        bm_append_c_float(out, raw->type.word.scale);
        g_string_append_printf(out, "\n#define %s_ZERO (%" PRId64 ")\n", macro,
                               raw->type.word.zero);
    }
}

void bm_append_c_header(GString *out, const struct bm_graph *g, const struct bm_graph *raw,
                        const char *name, size_t workspace_bytes)
{
    struct bm_ctx *ctx = g->ctx;
    const char *upper = bm_own(ctx, g_ascii_strup(name, -1), g_free);
    GString *ports = bm_string(ctx);
    for (int i = 0; i < g->n_inputs; i++)
        append_port(ports, ctx, bm_format(ctx, "%s_INPUT%d", upper, i), g->inputs[i]->loc.node,
                    g->inputs[i], raw ? raw->inputs[i] : NULL);
    for (int i = 0; i < g->n_outputs; i++)
        append_port(ports, ctx, bm_format(ctx, "%s_OUTPUT%d", upper, i), g->outputs[i].name,
                    g->outputs[i].node, raw ? raw->outputs[i].node : NULL);

    GString *functions = bm_string(ctx);
    bm_append_c_signature(functions, g, bm_format(ctx, "%s_run", name));
    if (raw) {
        g_string_append(functions,
                        ";\n\n/* The same on words, in the same layout, with no floating point.\n"
                        " * A word q means SCALE * (q - ZERO). */\n");
        bm_append_c_signature(functions, raw, bm_format(ctx, "%s_run_raw", name));
        g_string_append_printf(
            functions,
            ";\n\n/* Whether the last run in this workspace met a value outside the range that its "
            "words were\n * sized for. That value saturated, so the outputs may be wrong. */\n"
            "int %s_overflowed(void *workspace)",
            name);
    }
    bm_append_template(out, "backends/c/header.in", "GENERATED", BM_GENERATED, "UPPER", upper,
                       "WORKSPACE", bm_format(ctx, "%zu", workspace_bytes), "PORTS", ports->str,
                       "FUNCTIONS", functions->str, NULL);
}
