/* Fitting a stored array to a model's port: its layout, its channels and its element type. */
#include "data/image.h"
#include "data/source.h"
#include "ir/elements.h"

/* One way to read a stored sample's shape. */
struct geometry {
    int64_t height, width, channels;
    bool channels_first;
};

static bool is_picture(int64_t channels)
{
    return channels == 1 || channels == 3 || channels == 4;
}

/* Either end of a shape may be its channels. Both can fit one port, so the end that looks like
 * colours goes first; and a grey picture has no other reading, which would transpose it. */
static int either_end(const int64_t *s, struct geometry *list)
{
    struct geometry first = {s[1], s[2], s[0], true}, last = {s[0], s[1], s[2], false};
    bool likely_last = is_picture(last.channels) && !is_picture(first.channels);
    list[0] = likely_last ? last : first;
    list[1] = likely_last ? first : last;
    return list[0].channels == 1 && !is_picture(list[1].channels) ? 1 : 2;
}

/* The readings worth trying, likeliest first. Returns how many. */
static int readings(const struct bm_type *stored, const struct bm_type *port, struct geometry *list)
{
    const int64_t *s = stored->dim + 1;
    int count = 0;
    if (stored->rank == 4) {
        count = either_end(s, list);
    } else if (stored->rank == 3) {
        list[count++] = (struct geometry){s[0], s[1], 1, false};
        if (port->rank == 3)
            list[count++] = (struct geometry){1, s[0], s[1], false};
    } else if (stored->rank == 2 && port->rank == 4 && bm_type_span(port, 1, 4) == s[0]) {
        if (port->dim[1] == 1 || port->dim[3] == 1)
            list[count++] = (struct geometry){port->dim[port->dim[1] == 1 ? 2 : 1],
                                              port->dim[port->dim[1] == 1 ? 3 : 2], 1, false};
    }
    return count;
}

static bool fits(struct bm_ctx *ctx, struct geometry g, int64_t channels,
                 const struct bm_type *port, struct bm_feed *feed)
{
    struct bm_mark mark = bm_mark(ctx);
    *feed =
        (struct bm_feed){.height = (int)g.height, .width = (int)g.width, .channels = (int)channels};
    bool fit = (channels == g.channels || is_picture(g.channels)) &&
               bm_feed_fit(ctx, NULL, feed, port, &BM_DEFAULT_PREPROCESS);
    bm_forget(ctx, mark);
    return fit;
}

static bool choose_reading(struct bm_ctx *ctx, const struct bm_type *stored,
                           const struct bm_type *port, struct geometry *chosen,
                           struct bm_feed *feed)
{
    struct geometry list[2];
    int count = readings(stored, port, list);
    for (int i = 0; i < 2 * count; i++) {
        *chosen = list[i % count];
        if (fits(ctx, *chosen, i < count ? chosen->channels : bm_input_channels(port), port, feed))
            return true;
    }
    return false;
}

/* Whether the array is one of bytes, even if it was saved in a wider integer type. */
static bool holds_bytes(const struct bm_tensor *stored, const struct bm_type *port)
{
    enum bm_dtype dtype = stored->type.dtype;
    if (dtype == BM_U8 || dtype == BM_BOOL || bm_dtype_is_float(dtype) ||
        !bm_dtype_is_float(port->dtype))
        return dtype == BM_U8;
    for (int64_t i = 0, count = bm_type_count(&stored->type); i < count; i++)
        if ((uint64_t)bm_load_int(stored->data, dtype, i) > UINT8_MAX)
            return false;
    return true;
}

/* Channel c of one pixel, whose channels are `step` apart from `at`, in the feed's colours. */
static double channel_value(const struct bm_tensor *stored, int64_t at, int64_t step, int64_t from,
                            int to, int c)
{
    static const double luma[] = {0.299, 0.587, 0.114};
    if (to > 1 || from == 1)
        return bm_load_real(stored->data, stored->type.dtype, at + (from == 1 ? 0 : c * step));
    double grey = 0;
    for (int k = 0; k < 3; k++)
        grey += luma[k] * bm_load_real(stored->data, stored->type.dtype, at + k * step);
    return grey;
}

/* All samples as [height, width, channels] of `dtype`. */
static const void *converted(struct bm_ctx *ctx, const struct bm_tensor *stored, struct geometry g,
                             int channels, enum bm_dtype dtype)
{
    if (stored->type.dtype == dtype && channels == g.channels &&
        (channels == 1 || !g.channels_first))
        return stored->data;
    int64_t area = g.height * g.width;
    void *data =
        bm_alloc(ctx, (size_t)(stored->type.dim[0] * area * channels), bm_dtype_size(dtype));
    for (int64_t sample = 0, to = 0; sample < stored->type.dim[0]; sample++) {
        for (int64_t i = 0; i < area; i++) {
            int64_t at = sample * area * g.channels + (g.channels_first ? i : i * g.channels);
            for (int c = 0; c < channels; c++)
                bm_store_real(data, dtype, to++,
                              channel_value(stored, at, g.channels_first ? area : 1, g.channels,
                                            channels, c));
        }
    }
    return data;
}

bool bm_fit_samples(struct bm_ctx *ctx, const char *path, const struct bm_tensor *stored,
                    const struct bm_type *port, const struct bm_preprocess *preprocess,
                    struct bm_samples *samples)
{
    struct bm_type one = stored->type;
    struct bm_type wanted = *port;
    one.dim[0] = wanted.dim[0] = 1;
    int64_t size = bm_type_count(&one);
    struct geometry g;
    struct bm_feed feed;
    if (!choose_reading(ctx, &one, port, &g, &feed)) {
        bool flat = (one.rank <= 2 || wanted.rank <= 2) && size == bm_type_count(&wanted);
        if (!one.rank || !port->rank || !(flat || bm_same_but_for_ones(&one, &wanted)))
            return bm_error(ctx, BM_IN_FILE(path),
                            "the samples are %s, which does not fit the model's %s",
                            bm_shape_text(ctx, &stored->type), bm_shape_text(ctx, port));
        if (one.rank <= 2 && bm_input_channels(port) > 1) {
            bm_error(ctx, BM_IN_FILE(path),
                     "flat rows %s do not say whether colours come first or last",
                     bm_shape_text(ctx, &stored->type));
            return bm_note(ctx, "reshape them to [N,3,H,W] or [N,H,W,3]; the model takes %s",
                           bm_shape_text(ctx, port));
        }
        g = (struct geometry){1, size, 1, false};
        feed = (struct bm_feed){.height = 1, .width = (int)size, .channels = 1};
        wanted = BM_TYPE(port->dtype, 1, size);
    }

    bool bytes = holds_bytes(stored, port);
    if (!bm_feed_fit(ctx, path, &feed, &wanted, bytes ? preprocess : &BM_DEFAULT_PREPROCESS) ||
        (bytes && !bm_check_bytes_fit(ctx, path, &feed)))
        return false;
    if (port->rank == 2) /* a flat input takes pictures in the order that they are stored */
        feed.channels_first = g.channels_first;
    int count = (int)stored->type.dim[0];
    int32_t *pick = BM_NEW(ctx, int32_t, (size_t)count);
    for (int i = 0; i < count; i++)
        pick[i] = i;
    const void *data = converted(ctx, stored, g, feed.channels, bytes ? BM_U8 : BM_F32);
    *samples = (struct bm_samples){
        count,        pick,        .pixels = bytes ? data : NULL, .values = bytes ? NULL : data,
        .path = path, .feed = feed};
    return bytes || bm_all_finite(data, BM_F32, count * bm_type_count(&wanted)) ||
           bm_error(ctx, BM_IN_FILE(path), "the samples hold NaN or infinity");
}
