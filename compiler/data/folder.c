/* Listing a folder in an order that does not depend on the file system. */
#include "base/text.h"
#include "data/source.h"

struct bm_folder bm_list_folder(struct bm_ctx *ctx, const char *path)
{
    static const char *const litter[] = {"__MACOSX", "__pycache__", "@eaDir", NULL};
    struct bm_folder folder = {path, bm_list(ctx), bm_list(ctx)};
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *entry = g_build_filename(path, name, NULL);
        if (name[0] != '.' && !g_strv_contains(litter, name))
            g_ptr_array_add(g_file_test(entry, G_FILE_TEST_IS_DIR) ? folder.folders : folder.files,
                            bm_format(ctx, "%s", name));
    }
    bm_sort_names(folder.files);
    bm_sort_names(folder.folders);
    return folder;
}

GPtrArray *bm_matching(struct bm_ctx *ctx, const GPtrArray *names, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    GPtrArray *matches = bm_list(ctx);
    for (guint i = 0; i < names->len; i++)
        if (g_regex_match(regex, names->pdata[i], 0, NULL))
            g_ptr_array_add(matches, names->pdata[i]);
    return matches;
}
