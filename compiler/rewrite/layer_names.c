/* Finding layers by name and by kind. */
#include "rewrite/layer_names.h"

#include "base/text.h"
#include "rewrite/bm_plan.h"

bool bm_names_a_kind(const char *text)
{
    return strcmp(text, "conv") == 0 || strcmp(text, "fc") == 0 || strcmp(text, "all") == 0;
}

bool bm_find_layer(const struct bm_graph *g, const char *what, const char *name, bool *marks)
{
    struct bm_ctx *ctx = g->ctx;
    g_autofree const char **names = g_new0(const char *, (size_t)g->n_ids + 1);
    int count = 0;
    bool found = false;
    BM_FOR_NODES (n, g) {
        if (!(n->op->traits & BM_LAYER))
            continue;
        names[count] = bm_layer_name(ctx, n);
        if (strcmp(names[count++], name) == 0)
            found = marks[n->id] = true;
    }
    if (found)
        return true;
    const char *near = bm_nearest(name, names);
    bm_error(ctx, BM_IN_FILE(g->file), "%s names '%s', which is no conv or fc layer", what, name);
    if (near)
        bm_note(ctx, "did you mean '%s'?", near);
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    return bm_note(ctx, "the layers are %s; conv, fc and all name them by kind", list);
}

bool *bm_find_layers(const struct bm_graph *g, const char *what, const char *text)
{
    bool *marks = BM_NEW(g->ctx, bool, (size_t)g->n_ids);
    if (bm_names_a_kind(text)) {
        BM_FOR_NODES (n, g)
            marks[n->id] =
                n->op->traits & BM_LAYER && strcmp(text, bm_is_conv(n) ? "fc" : "conv") != 0;
        return marks;
    }
    g_auto(GStrv) names = g_strsplit(text, ",", -1);
    for (char **name = names; *name; name++)
        if (!bm_find_layer(g, what, *name, marks))
            return NULL;
    return marks;
}
