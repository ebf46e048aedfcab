/* Images are decoded by stb_image. */
#include "data/image.h"

#include <stb_image.h>

#include "base/files.h"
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

bool bm_read_image(struct bm_ctx *ctx, const char *path, int channels, struct bm_tensor *image)
{
    size_t size;
    const stbi_uc *bytes = (const stbi_uc *)bm_read_file(ctx, path, &size);
    if (!bytes)
        return false;
    int width = 0;
    int height = 0;
    if (stbi_info_from_memory(bytes, (int)size, &width, &height, NULL)) {
        image->type = BM_TYPE(BM_U8, llabs(height), width, channels);
        if (!bm_type_check(ctx, BM_IN_FILE(path), &image->type))
            return false;
        stbi_uc *pixels = stbi_load_from_memory(bytes, (int)size, &width, &height, NULL, channels);
        if ((image->data = bm_own(ctx, pixels, stbi_image_free)))
            return true;
    }
    return bm_error(ctx, BM_IN_FILE(path), "cannot decode the image: %s", stbi_failure_reason());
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
