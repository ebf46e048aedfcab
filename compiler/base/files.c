/* Files are written under temporary names beside their places, and renamed once all are whole. */
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/input.h"

/* Protocol buffers can be no larger, and nothing else that bmcc reads whole comes near. */
#define MAX_FILE_BYTES INT32_MAX

struct file {
    const char *name;
    GString *contents;
    bool guarded;
    const char *path, *staged;
};

struct bm_files {
    struct bm_ctx *ctx;
    GPtrArray *list;
};

const char *bm_join_path(struct bm_ctx *ctx, const char *folder, const char *name)
{
    return bm_own(ctx, g_build_filename(folder, name, NULL), g_free);
}

static bool failed(struct bm_ctx *ctx, const char *path, const char *action)
{
    int cause = errno;
    bm_error(ctx, BM_IN_FILE(path), "cannot %s: %s", action, g_strerror(cause));
    if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG)
        return bm_note(ctx, "make room, or write elsewhere; earlier output is as it was");
    if ((cause == EACCES || cause == EROFS) && !g_str_has_prefix(action, "read"))
        return bm_note(ctx, "change its permissions, or choose another place with -o");
    return false;
}

const char *bm_read_file(struct bm_ctx *ctx, const char *path, size_t *size)
{
    GStatBuf status;
    char *contents = NULL;
    if (g_stat(path, &status) != 0 || g_access(path, R_OK) != 0)
        failed(ctx, path, "read it");
    else if (S_ISDIR(status.st_mode))
        bm_error(ctx, BM_IN_FILE(path), "this is a folder, and a file is needed");
    else if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        bm_error(ctx, BM_IN_FILE(path), "this is a device, and a file is needed");
    else if (status.st_size > MAX_FILE_BYTES)
        bm_error(ctx, BM_IN_FILE(path), "the file is larger than the limit of 2 GiB");
    else if (!g_file_get_contents(path, &contents, size, NULL))
        failed(ctx, path, "read it");
    return bm_own(ctx, contents, g_free);
}

const char *bm_embedded(const char *path)
{
    for (const struct bm_embedded_file *file = bm_embedded_files; file->path; file++)
        if (strcmp(file->path, path) == 0)
            return (const char *)file->text;
    return NULL;
}

struct bm_files *bm_files_new(struct bm_ctx *ctx)
{
    struct bm_files *files = BM_NEW(ctx, struct bm_files, 1);
    *files = (struct bm_files){ctx, bm_list(ctx)};
    return files;
}

static GString *add(struct bm_files *files, const char *name, bool guarded)
{
    struct file *file = BM_NEW(files->ctx, struct file, 1);
    *file = (struct file){.name = name, .contents = bm_string(files->ctx), .guarded = guarded};
    g_ptr_array_add(files->list, file);
    return file->contents;
}

GString *bm_files_add(struct bm_files *files, const char *name)
{
    return add(files, name, false);
}

GString *bm_files_add_guarded(struct bm_files *files, const char *name)
{
    return add(files, name, true);
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static bool is_readme(const char *path)
{
    return matches("(?i)(^|/)readme(\\.(md|txt|rst))?$", path);
}

static bool is_source(const char *path)
{
    return matches("(?i)(^|/)(gnu)?makefile(\\.(am|in))?$|\\.(c|cc|cpp|h|hpp|v|vh|sv|json)$", path);
}

/* A user's file may well mention the words, so they count only where bmcc puts them. */
static bool is_generated(const char *path, const char *text)
{
    if (is_readme(path))
        return matches("^# \\w+\\R\\R" BM_GENERATED ": a streaming design", text);
    if (g_str_has_suffix(path, ".json"))
        return matches("\\R  \"note\": \"" BM_GENERATED "\"\\R}\\s*$", text);
    return matches("^((/\\*|//|#) " BM_GENERATED "[.:]|<!-- " BM_GENERATED " -->)", text);
}

static bool may_replace(struct bm_ctx *ctx, const struct file *file)
{
    if (g_file_test(file->path, G_FILE_TEST_IS_DIR))
        return bm_error(ctx, BM_IN_FILE(file->path), "cannot write it: a folder has that name");
    if (!g_file_test(file->path, G_FILE_TEST_IS_REGULAR))
        return true;
    if (bm_is_input(file->path)) {
        bm_error(ctx, BM_IN_FILE(file->path), "this is an input, and bmcc never writes over that");
        return bm_note(ctx, "choose another place with -o");
    }
    if (g_access(file->path, W_OK) != 0)
        return failed(ctx, file->path, "write it");
    if (!file->guarded && !is_readme(file->path) && !is_source(file->path))
        return true;
    size_t size;
    const char *old = bm_read_file(ctx, file->path, &size);
    if (old && !is_generated(file->path, old)) {
        bm_error(ctx, BM_IN_FILE(file->path), "bmcc did not generate this file, so it stays");
        return bm_note(ctx, "move it away, or choose another place with -o");
    }
    return old != NULL;
}

bool bm_may_write_file(struct bm_ctx *ctx, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    bool is_device =
        g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR);
    return may_replace(ctx, &(struct file){.path = path}) &&
           (is_device || g_access(folder, W_OK) == 0 || failed(ctx, path, "write it"));
}

bool bm_may_write_folder(struct bm_ctx *ctx, const char *folder)
{
    const char *nearest = bm_own(ctx, g_canonicalize_filename(folder, NULL), g_free);
    while (!g_file_test(nearest, G_FILE_TEST_EXISTS) && strcmp(nearest, "/") != 0)
        nearest = bm_own(ctx, g_path_get_dirname(nearest), g_free);
    if (g_file_test(nearest, G_FILE_TEST_IS_DIR))
        return g_access(nearest, W_OK) == 0 || failed(ctx, folder, "write in this folder");
    return bm_error(ctx, BM_IN_FILE(folder), "a folder is needed, but %s is a file", nearest);
}

/* Closes `fd`. */
static bool write_all(int fd, const char *data, size_t size)
{
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "wb");
    if (!stream)
        return false;
    bool written = fwrite(data, 1, size, stream) == size;
    return fclose(stream) == 0 && written;
}

static bool stage(struct bm_ctx *ctx, struct file *file)
{
    char *staged = bm_format(ctx, "%s.XXXXXX", file->path);
    g_autofree char *folder = g_path_get_dirname(file->path);
    if (file->name && strchr(file->name, '/') && g_mkdir_with_parents(folder, 0777) != 0)
        return failed(ctx, folder, "make the folder");
    int fd = g_mkstemp_full(staged, O_WRONLY, 0666);
    if (fd >= 0)
        file->staged = staged;
    return write_all(fd, file->contents->str, file->contents->len) ||
           failed(ctx, file->path, "write it");
}

/* An interruption waits until the files are all in place, or all gone. Past a limit on the size of
 * files, a write fails as on a full disk. */
static const int held_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
static volatile sig_atomic_t interruption;

static void hold_signal(int number)
{
    if (number != SIGXFSZ)
        interruption = number;
}

static bool write_uninterrupted(struct bm_ctx *ctx, struct file *const *files, size_t count)
{
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = may_replace(ctx, files[i]) && stage(ctx, files[i]);
    for (size_t i = 0; i < count && files[i]->staged; i++) {
        if (ok && g_rename(files[i]->staged, files[i]->path) != 0)
            ok = failed(ctx, files[i]->path, "write it");
        if (!ok)
            g_unlink(files[i]->staged);
    }
    return ok;
}

static bool write_together(struct bm_ctx *ctx, struct file *const *files, size_t count)
{
    G_LOCK_DEFINE_STATIC(signals);
    struct sigaction hold = {.sa_handler = hold_signal, .sa_flags = SA_RESTART};
    struct sigaction usual[G_N_ELEMENTS(held_signals)];
    G_LOCK(signals);
    interruption = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(held_signals); i++)
        sigaction(held_signals[i], &hold, &usual[i]);
    bool ok = write_uninterrupted(ctx, files, count);
    for (size_t i = 0; i < G_N_ELEMENTS(held_signals); i++)
        sigaction(held_signals[i], &usual[i], NULL);
    if (interruption)
        (void)raise(interruption);
    G_UNLOCK(signals);
    return ok;
}

bool bm_files_write(struct bm_files *files, const char *folder)
{
    struct file **list = (struct file **)files->list->pdata;
    bool existed = g_file_test(folder, G_FILE_TEST_IS_DIR);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return failed(files->ctx, folder, "make the folder");
    for (guint i = 0; i < files->list->len; i++)
        list[i]->path = bm_join_path(files->ctx, folder, list[i]->name);
    bool ok = write_together(files->ctx, list, files->list->len);
    if (!ok && !existed)
        g_rmdir(folder);
    return ok;
}

bool bm_write_file(struct bm_ctx *ctx, const char *path, const void *data, size_t size)
{
    /* Renaming over a device or a pipe, such as /dev/null, would replace it. */
    GStatBuf status;
    if (g_stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return write_all(g_open(path, O_WRONLY, 0), data, size) || failed(ctx, path, "write it");

    const char *target = bm_own(ctx, realpath(path, NULL), free);
    GString contents = {.str = (char *)data, .len = size};
    struct file *file = &(struct file){.path = target ? target : path, .contents = &contents};
    return write_together(ctx, &file, 1);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *walk)
{
    return g_remove(path);
}

static void remove_folder(void *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_free(path);
}

const char *bm_temp_folder(struct bm_ctx *ctx)
{
    g_autoptr(GError) error = NULL;
    char *path = g_dir_make_tmp("bmcc-XXXXXX", &error);
    if (!path)
        bm_error(ctx, NULL, "%s", error->message);
    return bm_own(ctx, path, remove_folder);
}
