/* Headers are looked for as the build does: in the instruction set's folder, then from the root. */
#include "backends/c/paste.h"

#include "base/files.h"

#define LOCAL_INCLUDE "#include \""

static const char *find(const struct bm_isa *isa, const char *name)
{
    g_autofree char *path = g_strdup_printf("runtime/isa/%s/%s", isa->name, name);
    const char *text = bm_embedded(path);
    return text ? text : bm_embedded(name);
}

void bm_paste_header(struct bm_paste *paste, const char *name)
{
    const char *text = find(paste->isa, name);
    assert(text);
    if (!g_hash_table_add(paste->done, (void *)text))
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, LOCAL_INCLUDE)) {
            char *included = *line + strlen(LOCAL_INCLUDE);
            included[strcspn(included, "\"")] = '\0';
            bm_paste_header(paste, included);
        } else if (**line || !g_str_has_suffix(paste->out->str + paste->out->len - 2, "\n\n")) {
            g_string_append_c(g_string_append(paste->out, *line), '\n');
        }
    }
}
