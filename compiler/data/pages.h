/* Pictures of any size, for a model that maps a picture of one size to another picture: they are
 * cut into patches of its input's size, and its outputs are pasted together again. */
#ifndef BM_DATA_PAGES_H
#define BM_DATA_PAGES_H

#include "data/preprocess.h"

/* Where a patch lies along one axis of its page, and the part of the page that it answers for. */
struct bm_reach {
    int start, from, to;
};

struct bm_patch {
    int page;
    struct bm_reach rows, columns;
};

struct bm_page {
    int height, width;
    int first, count; /* its patches */
};

struct bm_pages {
    int height, width; /* of a patch */
    bool overlap;      /* so that no patch answers for its own rim, where it lacks context */
    GArray *pages, *patches;
};

/* Sets the size, layout and element type of a batch of grey or colour pictures. False if `port` is
 * none. */
bool bm_picture_port(const struct bm_type *port, struct bm_feed *picture);

struct bm_pages *bm_pages_new(struct bm_ctx *ctx, const struct bm_feed *patch, bool overlap);
struct bm_page bm_pages_add(struct bm_pages *pages, int height, int width);

static inline const struct bm_patch *bm_patch_at(const struct bm_pages *pages, int index)
{
    return &g_array_index(pages->patches, struct bm_patch, index);
}

static inline const struct bm_page *bm_page_at(const struct bm_pages *pages, int index)
{
    return &g_array_index(pages->pages, struct bm_page, index);
}

/* How many times as high and as wide one size is as another; 0 if that is no one whole number. */
int bm_zoom(int64_t height, int64_t width, int base_height, int base_width);

/* Appends a page's patches, each [height, width, channels], from an image of the page's size or a
 * whole multiple of it. Past the image's edge, its last pixel repeats. */
void bm_cut_page(GString *out, const struct bm_pages *pages, struct bm_page page,
                 const struct bm_tensor *image);

/* Copies the part of `values` that a patch answers for into its page, [height, width, channels].
 * Both may be a whole multiple of their size; `shape` describes `values`. */
void bm_paste_patch(float *page, const struct bm_pages *pages, int patch,
                    const struct bm_feed *shape, const float *values);

#endif
