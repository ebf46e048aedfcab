/* An IDX file is two zeros, an element code, a rank, big-endian sizes, and then the elements. */
#include "data/idx.h"

#include <errno.h>
#include <zlib.h>

#include "data/npy.h"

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

bool bm_read_idx(struct bm_ctx *ctx, const char *path, struct bm_tensor *tensor)
{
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
