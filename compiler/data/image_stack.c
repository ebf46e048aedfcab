/* Images of one size, or the patches of pages of any size, end to end. */
#include "data/image_stack.h"

#include "data/image.h"

struct stack {
    GString *pixels;
    struct bm_type type;
    const char *first;
    int channels;
    const struct bm_pages *pages; /* or NULL */
};

/* The size at which an image joins the stack: its own, or that of its patches. */
static bool entry_size(struct bm_ctx *ctx, const struct stack *stack, int index, const char *path,
                       struct bm_type *entries)
{
    const int64_t *dim = entries->dim;
    if (!stack->pages)
        return true;
    const struct bm_page *page = bm_page_at(stack->pages, index);
    int64_t zoom = bm_zoom(dim[1], dim[2], page->height, page->width);
    if (!zoom)
        return bm_error(ctx, BM_IN_FILE(path),
                        "it is %dx%d, but must be the size of its page, %dx%d, or a whole multiple",
                        (int)dim[1], (int)dim[2], page->height, page->width);
    *entries = BM_TYPE(BM_U8, page->count, zoom * stack->pages->height, zoom * stack->pages->width,
                       dim[3]);
    return bm_type_check(ctx, BM_IN_FILE(path), entries);
}

static bool push(struct bm_ctx *scratch, struct stack *stack, int index, const char *path)
{
    struct bm_tensor image;
    if (!bm_read_image(scratch, path, stack->channels, &image))
        return false;
    struct bm_type entries =
        BM_TYPE(BM_U8, 1, image.type.dim[0], image.type.dim[1], stack->channels);
    if (!entry_size(scratch, stack, index, path, &entries))
        return false;
    const int64_t *dim = entries.dim, *usual = stack->type.dim;
    if (stack->first && (dim[1] != usual[1] || dim[2] != usual[2]))
        return bm_error(scratch, BM_IN_FILE(path), "it %s %dx%d, but %s %s %dx%d",
                        stack->pages ? "gives patches of" : "is", (int)dim[1], (int)dim[2],
                        stack->first, stack->pages ? "gives" : "is", (int)usual[1], (int)usual[2]);
    if (stack->pixels->len + bm_type_bytes(&entries) > INT32_MAX)
        return bm_error(scratch, BM_IN_FILE(path), "the images take more than the limit of 2 GiB");
    if (stack->pages)
        bm_cut_page(stack->pixels, stack->pages, *bm_page_at(stack->pages, index), &image);
    else
        g_string_append_len(stack->pixels, image.data, (gssize)bm_type_bytes(&image.type));
    stack->first = stack->first ? stack->first : path;
    stack->type = BM_TYPE(BM_U8, usual[0] + dim[0], dim[1], dim[2], dim[3]);
    return true;
}

static bool read_images(struct bm_ctx *ctx, const GPtrArray *paths, int channels,
                        const struct bm_pages *pages, struct bm_tensor *tensor)
{
    struct stack stack = {bm_string(ctx), .channels = channels, .pages = pages};
    bool ok = true;
    for (guint i = 0; ok && i < paths->len; i++) {
        struct bm_ctx *scratch = bm_ctx_new();
        ok = push(scratch, &stack, (int)i, paths->pdata[i]);
        bm_ctx_close(scratch, ctx);
    }
    if (paths->len)
        *tensor = (struct bm_tensor){stack.type, stack.pixels->str};
    return ok;
}

/* Grey targets stay grey, which takes a third of the memory. */
static bool most_channels(struct bm_ctx *ctx, const GPtrArray *paths, int *channels)
{
    *channels = 1;
    for (guint i = 0; i < paths->len && *channels == 1; i++) {
        struct bm_type size;
        if (!bm_image_shape(ctx, paths->pdata[i], &size))
            return false;
        *channels = (int)size.dim[2];
    }
    return true;
}

/* Sets `stored->pages` if any image is larger than the input. */
static bool lay_out_pages(struct bm_ctx *ctx, const GPtrArray *images, const struct bm_type *input,
                          struct bm_stored *stored)
{
    struct bm_feed patch;
    if (!bm_picture_port(input, &patch))
        return true;
    struct bm_pages *pages = bm_pages_new(ctx, &patch, stored->is_scored);
    int64_t pixels = 0;
    for (guint i = 0; i < images->len; i++) {
        struct bm_type size;
        if (!bm_image_shape(ctx, images->pdata[i], &size))
            return false;
        if ((pixels += size.dim[0] * size.dim[1]) > INT32_MAX)
            return bm_error(ctx, BM_IN_FILE(images->pdata[i]),
                            "the images take more than the limit of 2 GiB");
        if (bm_pages_add(pages, (int)size.dim[0], (int)size.dim[1]).count > 1)
            stored->pages = pages;
    }
    return true;
}

bool bm_stack_images(struct bm_ctx *ctx, const GPtrArray *images, const GPtrArray *targets,
                     const struct bm_type *input, struct bm_stored *stored)
{
    int target_channels;
    /* A model with a flat input takes the images' own colours. */
    int channels = input->rank == 4 ? bm_input_channels(input) : 3;
    return (!targets->len || lay_out_pages(ctx, images, input, stored)) &&
           most_channels(ctx, targets, &target_channels) &&
           read_images(ctx, targets, target_channels, stored->pages, &stored->y) &&
           read_images(ctx, images, channels, stored->pages, &stored->x);
}
