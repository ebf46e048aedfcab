/* Arrays named as in Keras (x_train, y_train, x_test, y_test; or just x and y), as .npy files or as
 * the members of one .npz file. */
#include <zip.h>

#include "base/files.h"
#include "base/input.h"
#include "data/npy.h"
#include "data/source.h"

#define SAMPLES "^x(_train|_test|_" BM_VALIDATION_WORD ")?\\.npy$"

/* A folder's files, or an archive's. */
struct arrays {
    const char *path;
    const GPtrArray *names;
    zip_t *archive;
};

static bool open_archive(struct bm_ctx *ctx, const struct bm_folder *folder, struct arrays *arrays)
{
    GPtrArray *archives = bm_matching(ctx, folder->files, "\\.npz$");
    if (archives->len > 1) {
        bm_error(ctx, BM_IN_FILE(folder->path), "it holds %u .npz files", archives->len);
        return bm_note(ctx, "give --data the path of one");
    }
    arrays->path = bm_join_path(ctx, folder->path, archives->pdata[0]);
    if (!bm_check_input(ctx, arrays->path))
        return false;
    arrays->archive =
        bm_own(ctx, zip_open(arrays->path, ZIP_RDONLY, NULL), (GDestroyNotify)zip_discard);
    if (!arrays->archive)
        return bm_error(ctx, BM_IN_FILE(arrays->path), "this is not a whole .npz file");
    GPtrArray *names = bm_list(ctx);
    for (zip_int64_t i = 0; i < zip_get_num_entries(arrays->archive, 0); i++) {
        const char *name = zip_get_name(arrays->archive, (zip_uint64_t)i, 0);
        if (name)
            g_ptr_array_add(names, (void *)name);
    }
    arrays->names = names;
    if (bm_matching(ctx, names, SAMPLES)->len)
        return true;
    bm_error(ctx, BM_IN_FILE(arrays->path), "it has no array named x_train, x_test or x");
    return bm_note(ctx,
                   "save it with np.savez(path, x_train=..., y_train=..., x_test=..., y_test=...)");
}

static const char *unpack(struct bm_ctx *ctx, const struct arrays *arrays, const char *name,
                          size_t *size)
{
    zip_stat_t status = {0};
    zip_stat(arrays->archive, name, 0, &status);
    if (status.size > INT32_MAX) {
        bm_error(ctx, BM_IN_FILE(arrays->path), "%s is larger than the limit of 2 GiB", name);
        return NULL;
    }
    /* Asking for a byte more reaches the end, where the checksum is tested. */
    char *bytes = bm_own(ctx, g_malloc((*size = status.size) + 1), g_free);
    zip_file_t *file = zip_fopen(arrays->archive, name, 0);
    bool whole = file && zip_fread(file, bytes, *size + 1) == (zip_int64_t)*size;
    if (file && zip_fclose(file) == 0 && whole)
        return bytes;
    bm_error(ctx, BM_IN_FILE(arrays->path), "%s is damaged", name);
    return NULL;
}

static bool read_array(struct bm_ctx *ctx, const struct arrays *arrays, const char *pattern,
                       const char **path, struct bm_tensor *tensor)
{
    GPtrArray *names = bm_matching(ctx, arrays->names, pattern);
    if (names->len == 0)
        return true;
    if (names->len > 1)
        return bm_error(ctx, BM_IN_FILE(arrays->path), "it holds both %s and %s",
                        (char *)names->pdata[0], (char *)names->pdata[1]);
    size_t size;
    *path = bm_join_path(ctx, arrays->path, names->pdata[0]);
    const char *bytes = arrays->archive ? unpack(ctx, arrays, names->pdata[0], &size)
                                        : bm_read_input(ctx, *path, &size);
    return bytes && bm_parse_npy(ctx, *path, bytes, size, tensor);
}

static bool read_split(struct bm_ctx *ctx, const struct bm_folder *folder, enum bm_splits split,
                       G_GNUC_UNUSED const struct bm_type *input, struct bm_stored *stored)
{
    struct arrays arrays = {.path = folder->path, .names = folder->files};
    if (!bm_matching(ctx, folder->files, SAMPLES)->len && !open_archive(ctx, folder, &arrays))
        return false;
    const char *ending = split == BM_TRAIN_SPLIT ? "(_train)?\\.npy$" : "_test\\.npy$";
    if (split == BM_TEST_SPLIT && !bm_matching(ctx, arrays.names, "^x_test\\.npy$")->len)
        ending = "_" BM_VALIDATION_WORD "\\.npy$";
    return read_array(ctx, &arrays, bm_format(ctx, "^y%s", ending), &stored->path, &stored->y) &&
           read_array(ctx, &arrays, bm_format(ctx, "^x%s", ending), &stored->path, &stored->x);
}

const struct bm_source bm_numpy_source = {SAMPLES "|\\.npz$", read_split};
