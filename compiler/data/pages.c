/* Patches stand on a grid whose last row and column are moved back to end at the page's edge. Where
 * two overlap, each answers for its own half of that. */
#include "data/pages.h"

enum { RIMS_IN_A_PATCH = 8 };

static bool is_colours(int64_t channels)
{
    return channels == 1 || channels == 3;
}

bool bm_picture_port(const struct bm_type *port, struct bm_feed *picture)
{
    const int64_t *dim = port->dim;
    if (port->rank == 3)
        *picture = (struct bm_feed){(int)dim[1], (int)dim[2], 1, true, .dtype = port->dtype};
    else if (port->rank == 4 && is_colours(dim[1]))
        *picture =
            (struct bm_feed){(int)dim[2], (int)dim[3], (int)dim[1], true, .dtype = port->dtype};
    else if (port->rank == 4 && is_colours(dim[3]))
        *picture =
            (struct bm_feed){(int)dim[1], (int)dim[2], (int)dim[3], false, .dtype = port->dtype};
    else
        return false;
    return picture->height > 1 && picture->width > 1;
}

static GArray *array_of(struct bm_ctx *ctx, guint size)
{
    return bm_own(ctx, g_array_new(FALSE, FALSE, size), (GDestroyNotify)g_array_unref);
}

struct bm_pages *bm_pages_new(struct bm_ctx *ctx, const struct bm_feed *patch, bool overlap)
{
    struct bm_pages *pages = BM_NEW(ctx, struct bm_pages, 1);
    *pages = (struct bm_pages){patch->height, patch->width, overlap,
                               array_of(ctx, sizeof(struct bm_page)),
                               array_of(ctx, sizeof(struct bm_patch))};
    return pages;
}

/* The patch after `last` along an axis of `length`; after the last one, an empty one. */
static struct bm_reach next_reach(const struct bm_reach *last, int length, int size, bool overlap)
{
    int stride = overlap ? size - 2 * (size / RIMS_IN_A_PATCH) : size;
    int latest = MAX(length - size, 0);
    int start = last ? MIN(last->start + stride, latest) : 0;
    int end = start == latest ? length : (start + size + MIN(start + stride, latest)) / 2;
    return (struct bm_reach){start, last ? last->to : 0, end};
}

struct bm_page bm_pages_add(struct bm_pages *pages, int height, int width)
{
    struct bm_page page = {height, width, .first = (int)pages->patches->len};
    struct bm_patch p = {.page = (int)pages->pages->len};
    for (p.rows = next_reach(NULL, height, pages->height, pages->overlap); p.rows.from < height;
         p.rows = next_reach(&p.rows, height, pages->height, pages->overlap))
        for (p.columns = next_reach(NULL, width, pages->width, pages->overlap);
             p.columns.from < width;
             p.columns = next_reach(&p.columns, width, pages->width, pages->overlap))
            g_array_append_val(pages->patches, p);
    page.count = (int)pages->patches->len - page.first;
    g_array_append_val(pages->pages, page);
    return page;
}

int bm_zoom(int64_t height, int64_t width, int base_height, int base_width)
{
    int64_t zoom = height / base_height;
    return height == zoom * base_height && width == zoom * base_width ? (int)zoom : 0;
}

void bm_cut_page(GString *out, const struct bm_pages *pages, struct bm_page page,
                 const struct bm_tensor *image)
{
    const int64_t *dim = image->type.dim;
    int64_t zoom = dim[0] / page.height, channels = dim[2];
    int64_t width = zoom * pages->width, within = MIN(width, dim[1]);
    for (int i = page.first; i < page.first + page.count; i++) {
        const struct bm_patch *patch = bm_patch_at(pages, i);
        for (int64_t y = 0; y < zoom * pages->height; y++) {
            int64_t at = MIN(zoom * patch->rows.start + y, dim[0] - 1) * dim[1] +
                         zoom * patch->columns.start;
            const char *row = (const char *)image->data + at * channels;
            g_string_append_len(out, row, within * channels);
            for (int64_t x = within; x < width; x++)
                g_string_append_len(out, row + (within - 1) * channels, channels);
        }
    }
}

void bm_paste_patch(float *page, const struct bm_pages *pages, int patch,
                    const struct bm_feed *shape, const float *values)
{
    const struct bm_patch *p = bm_patch_at(pages, patch);
    ptrdiff_t zoom = shape->height / pages->height, channels = shape->channels;
    ptrdiff_t width = zoom * bm_page_at(pages, p->page)->width;
    ptrdiff_t area = (ptrdiff_t)shape->height * shape->width;
    for (ptrdiff_t y = zoom * p->rows.from; y < zoom * p->rows.to; y++) {
        for (ptrdiff_t x = zoom * p->columns.from; x < zoom * p->columns.to; x++) {
            ptrdiff_t i = (y - zoom * p->rows.start) * shape->width + x - zoom * p->columns.start;
            for (ptrdiff_t c = 0; c < channels; c++)
                page[(y * width + x) * channels + c] =
                    values[shape->channels_first ? c * area + i : i * channels + c];
        }
    }
}
