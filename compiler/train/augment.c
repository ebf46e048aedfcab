/* Samples are changed after preprocessing, so nothing here assumes a range of values: a shift
 * repeats the edge, and noise and contrast go by the sample's own range and mean. */
#include "train/augment.h"

struct move {
    int down, right;
    bool flip;
};

/* The number in "NAME=NUMBER", or `usual` for the bare name; NaN for anything else. */
static double amount_in(const char *item, const char *name, double usual)
{
    if (!g_str_has_prefix(item, name))
        return NAN;
    item += strlen(name);
    if (*item != '=')
        return *item ? NAN : usual;
    char *end;
    double amount = g_ascii_strtod(item + 1, &end);
    return end > item + 1 && !*end && amount >= 0 ? amount : NAN;
}

bool bm_parse_augmentation(const char *text, struct bm_augmentation *a)
{
    *a = (struct bm_augmentation){0};
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item; item++) {
        double shift = amount_in(*item, "shift", 2), noise = amount_in(*item, "noise", 0.05);
        double contrast = amount_in(*item, "contrast", 0.2);
        if (strcmp(*item, "flip") == 0)
            a->flip = true;
        else if (shift <= BM_MAX_ELEMENTS && shift == floor(shift))
            a->shift = (int)shift;
        else if (noise <= 1)
            a->noise = (float)noise;
        else if (contrast <= 1)
            a->contrast = (float)contrast;
        else
            return strcmp(text, "none") == 0;
    }
    return *items != NULL;
}

static bool is_picture(const struct bm_feed *feed)
{
    return feed && (feed->height > 1 || feed->channels > 1);
}

static ptrdiff_t size_of(const struct bm_feed *feed)
{
    return (ptrdiff_t)feed->height * feed->width * feed->channels;
}

bool bm_check_augmentation(struct bm_ctx *ctx, const struct bm_augmentation *a,
                           const struct bm_samples *samples, const struct bm_samples *targets)
{
    const struct bm_feed *from = &samples->feed, *to = targets ? &targets->feed : NULL;
    if (bm_augments(a) && from->dtype != BM_F32)
        return bm_error(ctx, NULL,
                        "--augment needs a model whose input is f32, and this one's is %s",
                        bm_dtype_name(from->dtype));
    if (!a->shift && !a->flip)
        return true;
    if (!is_picture(from))
        return bm_error(ctx, BM_IN_FILE(samples->path),
                        "--augment shifts and flips pictures, and the samples are flat rows");
    if (a->shift >= from->width)
        return bm_error(ctx, BM_IN_FILE(samples->path),
                        "--augment shifts by %d pixels, and the samples are only %d wide", a->shift,
                        from->width);
    if (is_picture(to) && (to->height % from->height || to->width % from->width))
        return bm_error(ctx, BM_IN_FILE(samples->path),
                        "--augment cannot move targets of %dx%d with samples of %dx%d", to->height,
                        to->width, from->height, from->width);
    return true;
}

static void move_picture(struct bm_picture picture, struct move move, float *room)
{
    const struct bm_feed *feed = picture.feed;
    ptrdiff_t height = feed->height, width = feed->width;
    ptrdiff_t planes = feed->channels_first ? feed->channels : 1, depth = feed->channels / planes;
    memcpy(room, picture.values, (size_t)size_of(feed) * sizeof *room);
    float *to = picture.values;
    for (ptrdiff_t line = 0; line < planes * height; line++) {
        ptrdiff_t y = line % height;
        const float *row = room + (line - y + CLAMP(y - move.down, 0, height - 1)) * width * depth;
        for (ptrdiff_t x = 0; x < width; x++) {
            ptrdiff_t from = (move.flip ? width - 1 - x : x) - move.right;
            for (ptrdiff_t c = 0; c < depth; c++)
                *to++ = row[CLAMP(from, 0, width - 1) * depth + c];
        }
    }
}

static int draw_shift(struct bm_random *random, int most)
{
    return (int)bm_random_below(random, 2 * (uint32_t)most + 1) - most;
}

/* Mean 0 and variance 1, from the sum of four uniform numbers: near enough to normal, and cheap. */
static float draw_noise(struct bm_random *random)
{
    uint64_t bits = bm_random_bits(random);
    bits = (bits & 0xffff0000ffffU) + (bits >> 16 & 0xffff0000ffffU);
    return ((float)((uint32_t)bits + (uint32_t)(bits >> 32)) - 2 * 0xffff) * (1.7320508F / 0x1p16F);
}

static void change_levels(const struct bm_augmentation *a, struct bm_random *random,
                          struct bm_picture sample)
{
    ptrdiff_t count = size_of(sample.feed);
    float *x = sample.values, sum = 0, least = x[0], most = x[0];
    for (ptrdiff_t i = 0; i < count; i++) {
        sum += x[i];
        least = MIN(least, x[i]);
        most = MAX(most, x[i]);
    }
    float mean = sum / (float)count, gain = a->contrast * (2 * bm_random_uniform(random) - 1);
    for (ptrdiff_t i = 0; i < count; i++)
        x[i] += gain * (x[i] - mean);
    for (ptrdiff_t i = 0; a->noise > 0 && i < count; i++)
        x[i] += a->noise * (most - least) * draw_noise(random);
}

void bm_augment(const struct bm_augmentation *a, struct bm_random *random, struct bm_picture sample,
                struct bm_picture target, float *room)
{
    if (a->shift || a->flip) {
        struct move move;
        move.down = draw_shift(random, MIN(a->shift, sample.feed->height - 1));
        move.right = draw_shift(random, a->shift);
        move.flip = a->flip && bm_random_below(random, 2);
        move_picture(sample, move, room);
        if (is_picture(target.feed)) {
            move.down *= target.feed->height / sample.feed->height;
            move.right *= target.feed->width / sample.feed->width;
            move_picture(target, move, room);
        }
    }
    if (a->noise > 0 || a->contrast > 0)
        change_levels(a, random, sample);
}
