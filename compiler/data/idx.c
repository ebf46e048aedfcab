/* MNIST's format, plain or gzipped: two zeros, an element code, a rank, big-endian sizes, and then
 * the elements. */
#include <errno.h>
#include <zlib.h>

#include "base/files.h"
#include "base/input.h"
#include "data/npy.h"
#include "data/source.h"

enum { UNSIGNED_BYTE = 8, CHUNK = 1 << 20 };

static bool read_header(gzFile file, struct bm_type *type)
{
    uint8_t magic[4];
    if (gzread(file, magic, 4) != 4 || magic[0] || magic[1] || magic[2] != UNSIGNED_BYTE ||
        magic[3] < 1 || magic[3] > 4)
        return false;
    *type = (struct bm_type){.dtype = BM_U8, .rank = magic[3]};
    for (int i = 0; i < type->rank; i++) {
        uint32_t size;
        if (gzread(file, &size, 4) != 4)
            return false;
        type->dim[i] = GUINT32_FROM_BE(size);
    }
    return true;
}

static bool read_idx(struct bm_ctx *ctx, const char *path, struct bm_tensor *tensor)
{
    if (!bm_check_input(ctx, path))
        return false;
    gzFile file = gzopen(path, "rb");
    if (!file)
        return bm_error(ctx, BM_IN_FILE(path), "cannot read it: %s", g_strerror(errno));
    gzbuffer(file, CHUNK);
    bool is_idx = read_header(file, &tensor->type);

    /* Memory grows with what the file really holds, whatever its header claims. */
    GString *bytes = bm_string(ctx);
    int got = is_idx ? CHUNK : 0;
    while (got == CHUNK && bytes->len < INT32_MAX) {
        size_t length = bytes->len;
        got = gzread(file, g_string_set_size(bytes, length + CHUNK)->str + length, CHUNK);
        g_string_truncate(bytes, length + (size_t)MAX(got, 0));
    }
    gzclose(file);
    if (!is_idx)
        return bm_error(ctx, BM_IN_FILE(path), "this is not an IDX file of bytes");
    if (got < 0)
        return bm_error(ctx, BM_IN_FILE(path), "the compressed data is damaged");
    tensor->data = bytes->str;
    return bm_stored_type_check(ctx, path, &tensor->type, bytes->len);
}

#define ENDING "[-._]idx[0-9][-._]ubyte(\\.gz)?$"

static bool read_part(struct bm_ctx *ctx, const struct bm_folder *folder, enum bm_splits split,
                      const char *part, const char **path, struct bm_tensor *tensor)
{
    const char *word = split == BM_TRAIN_SPLIT ? "train" : "(t10k|test)";
    GPtrArray *names =
        bm_matching(ctx, folder->files, bm_format(ctx, "%s[-._]%s" ENDING, word, part));
    if (names->len == 0)
        return true;
    /* The same file often lies there both packed and unpacked. */
    const char *first = names->pdata[0];
    const char *last = names->pdata[names->len - 1];
    if (strncmp(first, last, strlen(first) - strlen("-idx3-ubyte.gz")) != 0)
        return bm_error(ctx, BM_IN_FILE(folder->path), "it holds several data sets: %s and %s",
                        first, last);
    *path = bm_join_path(ctx, folder->path, first);
    return read_idx(ctx, *path, tensor);
}

static bool read_split(struct bm_ctx *ctx, const struct bm_folder *folder, enum bm_splits split,
                       G_GNUC_UNUSED const struct bm_type *input, struct bm_stored *stored)
{
    return read_part(ctx, folder, split, "labels", &stored->path, &stored->y) &&
           read_part(ctx, folder, split, "images", &stored->path, &stored->x);
}

const struct bm_source bm_idx_source = {"images" ENDING, read_split};
