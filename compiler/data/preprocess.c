/* Preprocessing as options and metadata, and its use on images. */
#include "data/preprocess.h"

#include "base/text.h"

static const char *const keys[] = {"scale", "mean", "std"};

static int parse_list(const char *text, float *values)
{
    int count = 0;
    for (char *end; count < BM_MAX_CHANNELS; text = end + 1) {
        values[count] = strtof(text, &end);
        char *slash = end;
        if (*slash == '/')
            values[count] /= strtof(slash + 1, &end);
        if (slash == text || !isfinite(values[count++]) || (*end && *end != ','))
            return 0;
        if (!*end)
            return count;
    }
    return 0;
}

bool bm_preprocess_set(struct bm_ctx *ctx, const struct bm_loc *loc, struct bm_preprocess *p,
                       const char *key, const char *text)
{
    float values[BM_MAX_CHANNELS] = {0};
    int count = parse_list(text, values);
    if (strcmp(key, "scale") == 0) {
        p->scale = values[0];
        return (count == 1 && p->scale > 0) ||
               bm_error(ctx, loc, "--scale is '%s', but must be a number above 0", text);
    }
    if (count == 0)
        return bm_error(ctx, loc, "--%s is '%s', but must be 1 to %d numbers, with commas", key,
                        text, BM_MAX_CHANNELS);
    if (count > 1 && p->channels > 1 && count != p->channels)
        return bm_error(ctx, loc, "--mean and --std must have as many numbers, or just one");
    for (int c = p->channels; c < count; c++) {
        p->mean[c] = p->mean[0];
        p->std[c] = p->std[0];
    }
    p->channels = MAX(p->channels, count);
    float *field = strcmp(key, "mean") == 0 ? p->mean : p->std;
    for (int c = 0; c < p->channels; c++) {
        field[c] = values[count > 1 ? c : 0];
        if (p->std[c] <= 0)
            return bm_error(ctx, loc, "--std is '%s', but must be above 0", text);
    }
    return true;
}

static const char *value_text(struct bm_ctx *ctx, const struct bm_preprocess *p, size_t key)
{
    const float *const values[] = {&p->scale, p->mean, p->std};
    GString *text = bm_string(ctx);
    if (key == 0 && p->scale == BM_DEFAULT_PREPROCESS.scale)
        return "1/255";
    for (int c = 0; c < (key ? p->channels : 1); c++) {
        g_string_append(text, c ? "," : "");
        bm_append_float(text, values[key][c]);
        if (g_str_has_suffix(text->str, ".0"))
            g_string_truncate(text, text->len - 2);
    }
    return text->str;
}

const char *bm_preprocess_text(struct bm_ctx *ctx, const struct bm_preprocess *p)
{
    GString *text = bm_string(ctx);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *value = value_text(ctx, p, i);
        if (i == 0 || strcmp(value, value_text(ctx, &BM_DEFAULT_PREPROCESS, i)) != 0)
            g_string_append_printf(text, "%s--%s %s", i ? " " : "", keys[i], value);
    }
    return text->str;
}

void bm_preprocess_store(struct bm_graph *g, const struct bm_preprocess *p)
{
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        g_tree_insert(g->metadata, bm_format(g->ctx, "bmcc.%s", keys[i]),
                      (char *)value_text(g->ctx, p, i));
}

bool bm_preprocess_load(const struct bm_graph *g, struct bm_preprocess *p)
{
    *p = BM_DEFAULT_PREPROCESS;
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *text = g_tree_lookup(g->metadata, bm_format(g->ctx, "bmcc.%s", keys[i]));
        if (text && !bm_preprocess_set(g->ctx, BM_IN_FILE(g->file), p, keys[i], text))
            return bm_note(g->ctx, "that value is in the model's metadata");
    }
    return true;
}

bool bm_feed_fit(struct bm_ctx *ctx, const char *file, struct bm_feed *feed,
                 const struct bm_type *input, const struct bm_preprocess *preprocess)
{
    struct bm_type first = BM_TYPE(BM_U8, feed->channels, feed->height, feed->width);
    struct bm_type last = BM_TYPE(BM_U8, feed->height, feed->width, feed->channels);
    struct bm_type sample = *input;
    sample.dim[0] = 1;
    feed->dtype = input->dtype;
    feed->preprocess = *preprocess;
    feed->channels_first = bm_same_but_for_ones(&first, &sample) ||
                           bm_same_but_for_ones(&BM_TYPE(BM_U8, bm_type_count(&first)), &sample);
    if (!feed->channels_first && !bm_same_but_for_ones(&last, &sample))
        return bm_error(ctx, BM_IN_FILE(file),
                        "the samples are %dx%d with %d channel%s, but the model's input is %s",
                        feed->height, feed->width, feed->channels, feed->channels == 1 ? "" : "s",
                        bm_shape_text(ctx, input));
    if (preprocess->channels > 1 && preprocess->channels != feed->channels)
        return bm_error(ctx, BM_IN_FILE(file), "--mean and --std are for %d channels, not %d",
                        preprocess->channels, feed->channels);
    /* An input of integers cannot hold byte / 255. */
    if (!bm_dtype_is_float(input->dtype) && preprocess->scale == BM_DEFAULT_PREPROCESS.scale &&
        preprocess->std[0] == 1)
        feed->preprocess.scale = 1;
    return true;
}

static float preprocessed(const struct bm_preprocess *p, int64_t channel, uint8_t byte)
{
    int64_t c = p->channels > 1 ? channel : 0;
    return ((float)byte * p->scale - p->mean[c]) / p->std[c];
}

void bm_feed_image(const struct bm_feed *feed, const uint8_t *pixels, void *input)
{
    const struct bm_preprocess p = feed->preprocess; /* a copy, which no store can change */
    ptrdiff_t area = (ptrdiff_t)feed->height * feed->width;
    ptrdiff_t step = feed->channels_first ? 1 : feed->channels;
    for (int c = 0; c < feed->channels; c++) {
        ptrdiff_t start = feed->channels_first ? c * area : c;
        float values[UINT8_MAX + 1];
        for (int byte = 0; byte <= UINT8_MAX; byte++)
            values[byte] = preprocessed(&p, c, (uint8_t)byte);
        for (ptrdiff_t i = 0; i < area; i++) {
            float value = values[pixels[i * feed->channels + c]];
            if (feed->dtype == BM_F32)
                ((float *)input)[start + i * step] = value;
            else
                bm_store_real(input, feed->dtype, start + i * step, value);
        }
    }
}

void bm_feed_values(const struct bm_feed *feed, const float *values, void *input)
{
    ptrdiff_t area = (ptrdiff_t)feed->height * feed->width;
    for (ptrdiff_t i = 0; i < area; i++)
        for (int c = 0; c < feed->channels; c++)
            bm_store_real(input, feed->dtype,
                          feed->channels_first ? c * area + i : i * feed->channels + c, *values++);
}

bool bm_preprocess_bytes(struct bm_ctx *ctx, const char *file, const struct bm_preprocess *p,
                         const uint8_t *bytes, const struct bm_type *type, void *input)
{
    int axis = type->rank > 1 && type->dim[1] == p->channels ? 1 : type->rank - 1;
    if (p->channels > 1 && (axis < 0 || type->dim[axis] != p->channels))
        return bm_error(ctx, BM_IN_FILE(file),
                        "--mean and --std are for %d channels, which %s lacks", p->channels,
                        bm_shape_text(ctx, type));
    int64_t step = bm_type_span(type, axis + 1, type->rank);
    for (int64_t i = 0, count = bm_type_count(type); i < count; i++)
        bm_store_real(input, type->dtype, i, preprocessed(p, i / step % p->channels, bytes[i]));
    return true;
}
