/* Inputs are known by device and inode; and by size and time, as a new file may get the inode of
 * one that was deleted. The set belongs to the process, and not to a context, since files are read
 * in scratch contexts that end long before anything is written. */
#include "base/input.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#include "base/files.h"

static GHashTable *inputs;
G_LOCK_DEFINE_STATIC(inputs);

/* The caller frees it. NULL unless the path leads to an ordinary file. */
static char *identity(const char *path)
{
    GStatBuf status;
    if (g_stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return g_strdup_printf("%jx:%jx:%jx:%jx.%lx", (uintmax_t)status.st_dev,
                           (uintmax_t)status.st_ino, (uintmax_t)status.st_size,
                           (uintmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

void bm_note_input(const char *path)
{
    char *key = identity(path);
    G_LOCK(inputs);
    if (!inputs)
        inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (key)
        g_hash_table_add(inputs, key);
    G_UNLOCK(inputs);
}

bool bm_is_input(const char *path)
{
    g_autofree char *key = identity(path);
    G_LOCK(inputs);
    bool found = key && inputs && g_hash_table_contains(inputs, key);
    G_UNLOCK(inputs);
    return found;
}

/* `start` ends in a NUL. */
static bool check_start(struct bm_ctx *ctx, const char *path, const char *start, size_t size)
{
    const char *text = start + strspn(start, " \t\r\n\xef\xbb\xbf");
    if (size == 0) {
        bm_error(ctx, BM_IN_FILE(path), "the file is empty");
        return bm_note(ctx, "save, export or download it again");
    }
    if (g_str_has_prefix(text, "version https://git-lfs")) {
        bm_error(ctx, BM_IN_FILE(path), "this is a Git LFS pointer, and not the file itself");
        return bm_note(ctx, "fetch that with 'git lfs pull', or download it by its raw link");
    }
    if (!g_ascii_strncasecmp(text, "<!doctype", 9) || !g_ascii_strncasecmp(text, "<html", 5)) {
        bm_error(ctx, BM_IN_FILE(path), "this is a web page, and not the file itself");
        return bm_note(ctx, "download the file again, by its raw link");
    }
    bm_note_input(path);
    return true;
}

const char *bm_read_input(struct bm_ctx *ctx, const char *path, size_t *size)
{
    const char *bytes = bm_read_file(ctx, path, size);
    return bytes && check_start(ctx, path, bytes, *size) ? bytes : NULL;
}

bool bm_check_input(struct bm_ctx *ctx, const char *path)
{
    char start[128] = "";
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return bm_error(ctx, BM_IN_FILE(path), "cannot read it: %s", g_strerror(errno));
    size_t size = fread(start, 1, sizeof start - 1, stream);
    (void)fclose(stream);
    return check_start(ctx, path, start, size);
}
