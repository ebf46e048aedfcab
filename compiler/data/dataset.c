/* Finding a folder's splits, and selecting samples from them. */
#include "data/dataset.h"

#include "base/files.h"
#include "base/random.h"
#include "data/idx.h"

static const char *find_idx(struct bm_ctx *ctx, const char *folder, const char *split,
                            const char *kind, int rank)
{
    for (int i = 0; i < 4; i++) {
        const char *path = bm_join_path(ctx, folder,
                                        bm_format(ctx, "%s-%s%cidx%d-ubyte%s", split, kind,
                                                  i & 2 ? '.' : '-', rank, i & 1 ? ".gz" : ""));
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return path;
    }
    return NULL;
}

static bool read_split(struct bm_ctx *ctx, const char *folder, const char *split,
                       const struct bm_type *input, const struct bm_preprocess *preprocess,
                       struct bm_samples *samples)
{
    const char *images = find_idx(ctx, folder, split, "images", 3);
    const char *labels = find_idx(ctx, folder, split, "labels", 1);
    struct bm_tensor x;
    struct bm_tensor y;
    if (!images || !bm_read_idx(ctx, images, &x) || (labels && !bm_read_idx(ctx, labels, &y)))
        return !images;
    if (x.type.rank != 3 || (labels && bm_type_count(&y.type) != x.type.dim[0]))
        return bm_error(ctx, BM_IN_FILE(images), "the images and labels do not match");
    int count = (int)x.type.dim[0];
    int32_t *pick = BM_NEW(ctx, int32_t, (size_t)count);
    int32_t *classes = labels ? BM_NEW(ctx, int32_t, (size_t)count) : NULL;
    for (int i = 0; i < count; i++) {
        pick[i] = i;
        if (classes)
            classes[i] = ((const uint8_t *)y.data)[i];
    }
    *samples = (struct bm_samples){count, pick, x.data, classes,
                                   .feed = {.height = (int)x.type.dim[1], (int)x.type.dim[2], 1}};
    return bm_feed_fit(ctx, images, &samples->feed, input, preprocess);
}

bool bm_read_dataset(struct bm_ctx *ctx, const char *folder, enum bm_splits wanted,
                     const struct bm_type *input, const struct bm_preprocess *preprocess,
                     struct bm_dataset *dataset)
{
    *dataset = (struct bm_dataset){0};
    for (int pass = 0; pass < 2; pass++, wanted ^= BM_BOTH_SPLITS) {
        if ((wanted & BM_TRAIN_SPLIT &&
             !read_split(ctx, folder, "train", input, preprocess, &dataset->train)) ||
            (wanted & BM_TEST_SPLIT &&
             !read_split(ctx, folder, "t10k", input, preprocess, &dataset->test)))
            return false;
        if (dataset->train.count || dataset->test.count)
            return true;
    }
    return bm_error(ctx, BM_IN_FILE(folder), "found no samples here");
}

void bm_sample_fill(const struct bm_samples *samples, int i, void *input)
{
    const struct bm_feed *feed = &samples->feed;
    size_t size = (size_t)feed->height * (size_t)feed->width * (size_t)feed->channels;
    bm_feed_image(feed, samples->pixels + (size_t)samples->pick[i] * size, input);
}

struct bm_samples bm_samples_slice(const struct bm_samples *samples, int first, int count)
{
    struct bm_samples slice = *samples;
    slice.count = CLAMP(samples->count - first, 0, count);
    if (slice.count)
        slice.pick += first;
    return slice;
}

struct bm_samples bm_samples_shuffled(struct bm_ctx *ctx, const struct bm_samples *samples,
                                      uint64_t seed)
{
    struct bm_random random = {seed};
    int32_t *pick = BM_NEW(ctx, int32_t, (size_t)samples->count);
    for (int i = 0; i < samples->count; i++) {
        uint32_t j = bm_random_below(&random, (uint32_t)i + 1);
        pick[i] = pick[j];
        pick[j] = samples->pick[i];
    }
    struct bm_samples shuffled = *samples;
    shuffled.pick = pick;
    return shuffled;
}
