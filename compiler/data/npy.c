/* An .npy file is a magic string, a version, a length, a Python dictionary that gives the element
 * type, order and shape, and then the elements. */
#include "data/npy.h"

#include <inttypes.h>

#include "base/input.h"

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, ALIGNMENT = 64 };

static const char *const codes[] = {
    [BM_F32] = "f4", [BM_U8] = "u1",  [BM_I8] = "i1",  [BM_U16] = "u2",
    [BM_I16] = "i2", [BM_I32] = "i4", [BM_I64] = "i8", [BM_BOOL] = "b1",
    [BM_F16] = "f2", [BM_F64] = "f8", [BM_U32] = "u4", [BM_U64] = "u8",
};

struct header {
    struct bm_type type;
    bool swapped, fortran;
};

/* What the pattern's first group matches, or NULL. */
static char *field(struct bm_ctx *ctx, const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(regex, text, 0, &match);
    return bm_own(ctx, g_match_info_fetch(match, 1), g_free);
}

static bool parse_header(struct bm_ctx *ctx, const char *path, const char *text, struct header *h)
{
    const char *descr = field(ctx, text, "['\"]descr['\"]: *['\"]([<>|=][^'\"]*)");
    char *shape = field(ctx, text, "['\"]shape['\"]: *\\(([0-9L, ]*)\\)");
    if (!descr || !shape)
        return bm_error(ctx, BM_IN_FILE(path), "this is not a plain array of numbers");
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (g_strcmp0(descr + 1, codes[i]) == 0)
            h->type.dtype = (enum bm_dtype)i;
    if (!h->type.dtype)
        return bm_error(ctx, BM_IN_FILE(path), "its elements are '%s', and must be numbers", descr);
    h->swapped = descr[0] == (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '>' : '<');
    h->fortran = field(ctx, text, "['\"]fortran_order['\"]: *(True)") != NULL;
    for (char *at = shape; *(at += strspn(at, "L, ")); h->type.rank++) {
        int64_t size = g_ascii_strtoll(at, &at, 10);
        if (h->type.rank < BM_MAX_RANK)
            h->type.dim[h->type.rank] = size;
    }
    return true;
}

/* Copies the elements in row-major order and this machine's byte order. */
static void *normalise(struct bm_ctx *ctx, const struct header *h, const char *stored)
{
    const struct bm_type *type = &h->type;
    size_t size = bm_dtype_size(type->dtype);
    char *data = bm_copy(ctx, stored, bm_type_bytes(type));
    int64_t count = h->swapped || h->fortran ? bm_type_count(type) : 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t from = h->fortran ? 0 : i;
        int64_t rest = i;
        for (int axis = type->rank - 1; h->fortran && axis >= 0; axis--) {
            from = from * type->dim[axis] + rest % type->dim[axis];
            rest /= type->dim[axis];
        }
        for (size_t b = 0; b < size; b++)
            data[(size_t)i * size + b] =
                stored[(size_t)from * size + (h->swapped ? size - 1 - b : b)];
    }
    return data;
}

bool bm_parse_npy(struct bm_ctx *ctx, const char *path, const char *bytes, size_t size,
                  struct bm_tensor *tensor)
{
    const uint8_t *length = (const uint8_t *)bytes + MAGIC_BYTES + 2;
    if (size < MAGIC_BYTES + 6 || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0)
        return bm_error(ctx, BM_IN_FILE(path), "this is not an .npy file");
    bool is_long = bytes[MAGIC_BYTES] > 1;
    size_t start = MAGIC_BYTES + 2 + (is_long ? 4 : 2);
    size_t end = start + length[0] + ((size_t)length[1] << 8);
    if (is_long)
        end += ((size_t)length[2] << 16) + ((size_t)length[3] << 24);
    if (end > size)
        return bm_error(ctx, BM_IN_FILE(path), "the file is cut short, in its header");

    struct header h = {0};
    g_autofree char *text = g_strndup(bytes + start, end - start);
    if (!parse_header(ctx, path, text, &h) || !bm_stored_type_check(ctx, path, &h.type, size - end))
        return false;
    *tensor = (struct bm_tensor){h.type, normalise(ctx, &h, bytes + end)};
    return true;
}

bool bm_stored_type_check(struct bm_ctx *ctx, const char *path, const struct bm_type *type,
                          size_t available)
{
    if (type->rank > BM_MAX_RANK)
        return bm_type_check(ctx, BM_IN_FILE(path), type);
    double bytes = (double)bm_dtype_size(type->dtype);
    double most = bytes;
    for (int i = 0; i < type->rank; i++) {
        bytes *= (double)type->dim[i];
        most *= (double)MAX(type->dim[i], 1);
    }
    if (bytes > (double)available)
        return bm_error(ctx, BM_IN_FILE(path),
                        "the file is cut short: %s takes %.0f bytes, and there are %zu",
                        bm_type_text(ctx, type), bytes, available);
    return most <= INT32_MAX || bm_type_check(ctx, BM_IN_FILE(path), type);
}

bool bm_read_npy(struct bm_ctx *ctx, const char *path, struct bm_tensor *tensor)
{
    size_t size;
    const char *bytes = bm_read_input(ctx, path, &size);
    return bytes && bm_parse_npy(ctx, path, bytes, size, tensor) &&
           bm_type_check(ctx, BM_IN_FILE(path), &tensor->type);
}

void bm_append_npy(GString *out, const struct bm_tensor *tensor)
{
    const struct bm_type *type = &tensor->type;
    g_autoptr(GString) header = g_string_new(NULL);
    g_string_printf(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                    G_BYTE_ORDER == G_LITTLE_ENDIAN ? '<' : '>', codes[type->dtype]);
    for (int i = 0; i < type->rank; i++)
        g_string_append_printf(header, "%" PRId64 ", ", type->dim[i]);
    g_string_append(header, "), }");
    while ((MAGIC_BYTES + 4 + header->len + 1) % ALIGNMENT)
        g_string_append_c(header, ' ');
    g_string_append_c(header, '\n');

    const char version_and_length[] = {1, 0, (char)(header->len & 255), (char)(header->len >> 8)};
    g_string_append(out, MAGIC);
    g_string_append_len(out, version_and_length, sizeof version_and_length);
    g_string_append(out, header->str);
    g_string_append_len(out, tensor->data, (gssize)bm_type_bytes(type));
}
