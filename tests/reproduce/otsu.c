/* otsu PAGE OUT.png: binarises a page by Otsu's method, a published baseline for the measures. The
 * threshold is the one with the most variance between the two classes of grey. */
#include <stdio.h>

#include "data/image.h"

enum { GREYS = 256 };

static int threshold(const uint8_t *pixels, int64_t count)
{
    double histogram[GREYS] = {0}, total = 0;
    for (int64_t i = 0; i < count; i++) {
        histogram[pixels[i]]++;
        total += pixels[i];
    }
    double dark = 0, dark_total = 0, most = 0;
    int best = 0;
    for (int grey = 0; grey < GREYS; grey++) {
        dark += histogram[grey];
        dark_total += histogram[grey] * grey;
        double light = (double)count - dark;
        double gap = dark > 0 && light > 0 ? dark_total / dark - (total - dark_total) / light : 0;
        if (dark * light * gap * gap > most) {
            most = dark * light * gap * gap;
            best = grey;
        }
    }
    return best;
}

static bool binarise(struct bm_ctx *ctx, const char *from, const char *to)
{
    struct bm_tensor page;
    if (!bm_read_image(ctx, from, 1, &page))
        return false;
    int64_t count = bm_type_count(&page.type);
    uint8_t *pixels = bm_copy(ctx, page.data, (size_t)count);
    int darkest_paper = threshold(pixels, count) + 1;
    for (int64_t i = 0; i < count; i++)
        pixels[i] = pixels[i] >= darkest_paper ? UINT8_MAX : 0;
    return bm_write_png(ctx, to, &(struct bm_tensor){page.type, pixels});
}

int main(int argc, char **argv)
{
    struct bm_ctx *ctx = bm_ctx_new();
    bool ok =
        argc == 3 ? binarise(ctx, argv[1], argv[2]) : bm_error(ctx, NULL, "otsu PAGE OUT.png");
    fputs(ctx->diagnostics->str, stderr);
    bm_ctx_free(ctx);
    return !ok;
}
