/* Images are decoded and encoded by stb. */
#include "data/image.h"

#include <stb_image.h>
#include <stb_image_write.h>

#include "base/files.h"
#include "base/input.h"
#include "data/preprocess.h"

bool bm_is_image_name(const char *path)
{
    static const char *const endings[] = {".png", ".jpg", ".jpeg", ".bmp", NULL};
    const char *dot = strrchr(path, '.');
    g_autofree char *ending = g_ascii_strdown(dot ? dot : "", -1);
    return g_strv_contains(endings, ending);
}

int bm_input_channels(const struct bm_type *input)
{
    return input->rank == 4 && input->dim[1] != 1 && (input->dim[1] == 3 || input->dim[3] == 3) ? 3
                                                                                                : 1;
}

static bool undecodable(struct bm_ctx *ctx, const char *path)
{
    return bm_error(ctx, BM_IN_FILE(path), "cannot decode the image: %s", stbi_failure_reason());
}

/* The file's bytes, or NULL after an error. */
static const stbi_uc *open_image(struct bm_ctx *ctx, const char *path, int *length,
                                 struct bm_type *size)
{
    size_t bytes;
    const stbi_uc *file = (const stbi_uc *)bm_read_input(ctx, path, &bytes);
    int width = 0, height = 0, channels = 0;
    *length = file ? (int)bytes : 0;
    if (!file || (!stbi_info_from_memory(file, *length, &width, &height, &channels) &&
                  !undecodable(ctx, path)))
        return NULL;
    *size = BM_TYPE(BM_U8, llabs(height), width, channels < 3 ? 1 : 3);
    if (size->dim[0] && width > 0)
        return bm_type_check(ctx, BM_IN_FILE(path), size) ? file : NULL;
    bm_error(ctx, BM_IN_FILE(path), "the image has no pixels");
    return NULL;
}

bool bm_image_shape(struct bm_ctx *ctx, const char *path, struct bm_type *size)
{
    struct bm_ctx *scratch = bm_ctx_new();
    int length;
    bool ok = open_image(scratch, path, &length, size);
    bm_ctx_close(scratch, ctx);
    return ok;
}

bool bm_read_image(struct bm_ctx *ctx, const char *path, int channels, struct bm_tensor *image)
{
    int length, width, height;
    const stbi_uc *file = open_image(ctx, path, &length, &image->type);
    if (!file)
        return false;
    image->type.dim[2] = channels;
    stbi_uc *pixels = stbi_load_from_memory(file, length, &width, &height, NULL, channels);
    image->data = bm_own(ctx, pixels, stbi_image_free);
    return pixels || undecodable(ctx, path);
}

static void append_bytes(void *out, void *bytes, int count)
{
    g_string_append_len(out, bytes, count);
}

bool bm_write_png(struct bm_ctx *ctx, const char *path, const struct bm_tensor *image)
{
    const int64_t *dim = image->type.dim;
    GString *file = bm_string(ctx);
    if (!stbi_write_png_to_func(append_bytes, file, (int)dim[1], (int)dim[0], (int)dim[2],
                                image->data, 0))
        return bm_error(ctx, BM_IN_FILE(path), "there is not enough memory to encode the image");
    return bm_write_file(ctx, path, file->str, file->len);
}

/* A mean shows that the user has placed the bytes, and knows what saturates. */
bool bm_check_bytes_fit(struct bm_ctx *ctx, const char *path, const struct bm_feed *feed)
{
    const struct bm_preprocess *p = &feed->preprocess;
    if (feed->dtype != BM_I8 || p->mean[0] != 0 || UINT8_MAX * p->scale / p->std[0] <= INT8_MAX + 1)
        return true;
    bm_error(ctx, BM_IN_FILE(path), "its bytes go up to 255, but the model's input is i8");
    return bm_note(ctx, "most such models take byte - 128: add --mean 128");
}
