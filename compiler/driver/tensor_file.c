/* Tensor files, and lists of numbers. */
#include "driver/tensor_file.h"

#include "data/npy.h"
#include "frontend/frontend.h"

static bool is_tensor_name(const char *path)
{
    return g_str_has_suffix(path, ".npy") || g_str_has_suffix(path, ".pb");
}

bool bm_read_tensor_file(struct bm_ctx *ctx, const char *path, struct bm_tensor *tensor)
{
    if (!is_tensor_name(path))
        return bm_error(ctx, BM_IN_FILE(path),
                        "an input must be an .npy, .pb, .png, .jpg or .bmp file");
    return (g_str_has_suffix(path, ".npy") ? bm_read_npy : bm_read_onnx_tensor)(ctx, path, tensor);
}

/* Gives i64 if all the numbers are whole, else f64; the importer converts. */
static bool parse_numbers(struct bm_ctx *ctx, const char *text, struct bm_tensor *tensor)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", 0);
    guint count = g_strv_length(parts);
    gint64 *integers = BM_NEW(ctx, gint64, count);
    double *reals = BM_NEW(ctx, double, count);
    bool whole = true;
    for (guint i = 0; i < count; i++) {
        char *end;
        reals[i] = g_ascii_strtod(g_strstrip(parts[i]), &end);
        if (end == parts[i] || *end)
            return bm_error(ctx, NULL, "--bind has '%s', which is no number, .npy or .pb file",
                            parts[i]);
        whole &= g_ascii_string_to_signed(parts[i], 10, INT64_MIN, INT64_MAX, &integers[i], NULL);
    }
    *tensor = whole ? (struct bm_tensor){BM_TYPE(BM_I64, count), integers}
                    : (struct bm_tensor){BM_TYPE(BM_F64, count), reals};
    return true;
}

GHashTable *bm_read_bindings(struct bm_ctx *ctx, GHashTable *texts)
{
    GHashTable *tensors = bm_table(ctx, g_str_hash, g_str_equal);
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, texts);
    for (void *name, *text; g_hash_table_iter_next(&entries, &name, &text);) {
        struct bm_tensor *tensor = BM_NEW(ctx, struct bm_tensor, 1);
        if (!(is_tensor_name(text) ? bm_read_tensor_file : parse_numbers)(ctx, text, tensor))
            return NULL;
        g_hash_table_insert(tensors, name, tensor);
    }
    return tensors;
}
