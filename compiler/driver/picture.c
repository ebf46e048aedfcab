/* A page is cut and pasted just as `bmcc eval` does it, so both see the same output. */
#include "driver/picture.h"

#include "data/image.h"
#include "data/source.h"
#include "train/predict.h"

/* Three axes may also be one colour picture. */
static bool is_batch(const struct bm_type *port)
{
    return port->rank == 4 || port->dim[0] == 1;
}

bool bm_maps_pictures(const struct bm_graph *g)
{
    struct bm_feed in, out;
    return g->n_inputs == 1 && g->n_outputs == 1 && is_batch(&g->inputs[0]->type) &&
           is_batch(&g->outputs[0].node->type) && bm_picture_port(&g->inputs[0]->type, &in) &&
           bm_picture_port(&g->outputs[0].node->type, &out) &&
           bm_zoom(out.height, out.width, in.height, in.width);
}

/* The output's type, for a page of this size. */
static struct bm_type page_type(const struct bm_type *output, const struct bm_feed *page)
{
    struct bm_type type = *output;
    int rows = type.rank - (page->channels_first ? 2 : 3);
    type.dim[0] = 1;
    type.dim[rows] = page->height;
    type.dim[rows + 1] = page->width;
    return type;
}

static bool paste_page(struct bm_ctx *ctx, const char *path, const struct bm_type *port,
                       const struct bm_pages *pages, const struct bm_predictions *patches,
                       struct bm_tensor *output)
{
    struct bm_feed patch;
    bm_picture_port(port, &patch);
    int64_t zoom = patch.height / pages->height;
    int64_t height = zoom * bm_page_at(pages, 0)->height,
            width = zoom * bm_page_at(pages, 0)->width;
    if (!bm_type_check(ctx, BM_IN_FILE(path), &BM_TYPE(BM_F32, height, width, patch.channels)))
        return false;
    struct bm_feed page = patch;
    page.height = (int)height;
    page.width = (int)width;
    struct bm_type type = page_type(port, &page);
    float *values = BM_NEW(ctx, float, (size_t)bm_type_count(&type));
    for (int i = 0; i < patches->count; i++)
        bm_paste_patch(values, pages, i, &patch, patches->values + (ptrdiff_t)i * patches->width);
    void *data = bm_alloc(ctx, bm_type_bytes(&type), 1);
    bm_feed_values(&page, values, data);
    *output = (struct bm_tensor){type, data};
    return true;
}

bool bm_run_page(const struct bm_model *model, const char *path, struct bm_tensor *output,
                 bool *overflow)
{
    const struct bm_graph *g = model->graph;
    struct bm_ctx *ctx = g->ctx;
    const struct bm_type *input = &g->inputs[0]->type;
    struct bm_feed patch;
    struct bm_tensor image;
    bm_picture_port(input, &patch);
    if (!bm_read_image(ctx, path, patch.channels, &image))
        return false;

    struct bm_pages *pages = bm_pages_new(ctx, &patch, true);
    struct bm_page page = bm_pages_add(pages, (int)image.type.dim[0], (int)image.type.dim[1]);
    struct bm_tensor stored = {
        .type = BM_TYPE(BM_U8, page.count, patch.height, patch.width, patch.channels)};
    if (!bm_type_check(ctx, BM_IN_FILE(path), &stored.type))
        return false;
    GString *pixels = bm_string(ctx);
    bm_cut_page(pixels, pages, page, &image);
    stored.data = pixels->str;

    struct bm_samples samples;
    struct bm_predictions patches;
    if (!bm_fit_samples(ctx, path, &stored, input, &model->preprocess, &samples) ||
        !bm_predict(ctx, g, &samples, true, &patches))
        return false;
    *overflow = patches.overflowed;
    return paste_page(ctx, path, &g->outputs[0].node->type, pages, &patches, output);
}

/* The value that means white. Targets run from 0 to 1, and so do most outputs; a model that takes
 * bytes may give them too. A little overshoot is usual. 0, after an error, for anything else. */
static double white_of(const struct bm_model *model, const char *path,
                       const struct bm_tensor *output)
{
    double least = 0, most = 0;
    for (int64_t i = 0, count = bm_type_count(&output->type); i < count; i++) {
        double value = bm_load_real(output->data, output->type.dtype, i);
        least = isnan(value) ? -INFINITY : fmin(least, value);
        most = fmax(most, value);
    }
    bool takes_bytes = model->preprocess.scale == 1 || !bm_dtype_is_float(output->type.dtype);
    double white = takes_bytes && most > 1.5 ? UINT8_MAX : 1;
    if (least >= -white / 2 && most <= 1.5 * white)
        return white;
    struct bm_ctx *ctx = model->graph->ctx;
    bm_error(ctx, BM_IN_FILE(path), "the output runs from %g to %g, and a picture from 0 to %g",
             least, most, white);
    return bm_note(ctx,
                   "-o DIR writes the numbers; if they are logits, end the model in a sigmoid");
}

bool bm_write_picture(const struct bm_model *model, const char *path,
                      const struct bm_tensor *output)
{
    struct bm_ctx *ctx = model->graph->ctx;
    struct bm_feed p;
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (!g_str_has_suffix(lower, ".png"))
        return bm_error(ctx, BM_IN_FILE(path), "bmcc writes pictures as PNG, so name a .png file");
    if (!is_batch(&output->type) || !bm_picture_port(&output->type, &p))
        return bm_error(ctx, BM_IN_FILE(path),
                        "the output is %s, which is no grey or colour picture",
                        bm_shape_text(ctx, &output->type));
    double white = white_of(model, path, output);
    if (white == 0)
        return false;
    int64_t area = (int64_t)p.height * p.width;
    uint8_t *pixels = BM_NEW(ctx, uint8_t, (size_t)(area * p.channels));
    for (int64_t i = 0; i < area * p.channels; i++) {
        int64_t at = p.channels_first ? i % p.channels * area + i / p.channels : i;
        bm_store_real(pixels, BM_U8, i,
                      bm_load_real(output->data, p.dtype, at) * UINT8_MAX / white);
    }
    return bm_write_png(ctx, path,
                        &(struct bm_tensor){BM_TYPE(BM_U8, p.height, p.width, p.channels), pixels});
}
