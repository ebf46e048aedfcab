/* Finding a data set's source and splits, and selecting samples from them. */
#include "data/dataset.h"

#include "base/files.h"
#include "base/random.h"
#include "base/text.h"
#include "data/source.h"

/* Archives and torchvision put files up to two folders down. A folder with many more in it holds
 * classes, and is not searched. */
enum { DEEPEST = 2, MOST_SEARCHED = 8, MOST_CLASSES = 1 << 20 };

struct found {
    const struct bm_source *source;
    struct bm_folder folder;
};

static const struct bm_source *source_of(struct bm_ctx *ctx, const struct bm_folder *folder)
{
    const struct bm_source *const sources[] = {&bm_idx_source, &bm_numpy_source, &bm_cifar_source};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (bm_matching(ctx, folder->files, sources[i]->files)->len)
            return sources[i];
    return NULL;
}

static bool search(struct bm_ctx *ctx, struct bm_folder folder, int depth, struct found *found)
{
    const struct bm_source *source = source_of(ctx, &folder);
    if (source && found->source != &bm_image_source) {
        bm_error(ctx, BM_IN_FILE(found->folder.path), "there is another data set in %s",
                 folder.path);
        return bm_note(ctx, "give --data the folder of one");
    }
    if (source)
        *found = (struct found){source, folder};
    bool descend = !source && depth < DEEPEST && folder.folders->len <= MOST_SEARCHED;
    for (guint i = 0; descend && i < folder.folders->len; i++) {
        const char *path = bm_join_path(ctx, folder.path, folder.folders->pdata[i]);
        if (!search(ctx, bm_list_folder(ctx, path), depth + 1, found))
            return false;
    }
    return true;
}

static bool find_source(struct bm_ctx *ctx, const char *path, struct found *found)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return bm_error(ctx, BM_IN_FILE(path), "there is no such folder of samples");
    struct bm_folder folder = bm_list_folder(ctx, path);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        if (!g_str_has_suffix(path, ".npz"))
            return bm_error(ctx, BM_IN_FILE(path), "samples must be a folder or an .npz file");
        folder.path = bm_own(ctx, g_path_get_dirname(path), g_free);
        g_ptr_array_add(folder.files, bm_own(ctx, g_path_get_basename(path), g_free));
    }
    found->folder = folder;
    return search(ctx, folder, 0, found);
}

/* The class that a row of `y` names, as an index or one-hot; -1 if it names none. */
static int32_t label_in(const struct bm_tensor *y, int64_t row)
{
    int64_t width = bm_type_span(&y->type, 1, y->type.rank);
    int64_t label = -1;
    for (int64_t k = 0; k < width && y->type.rank <= 2; k++) {
        double value = bm_load_real(y->data, y->type.dtype, row * width + k);
        if (width == 1)
            return value >= 0 && value < MOST_CLASSES && value == floor(value) ? (int32_t)value
                                                                               : -1;
        if (value != 0 && (value != 1 || label >= 0))
            return -1;
        label = value == 1 ? k : label;
    }
    return (int32_t)label;
}

static const int32_t *labels_in(struct bm_ctx *ctx, const struct bm_tensor *y)
{
    int32_t *labels = BM_NEW(ctx, int32_t, (size_t)y->type.dim[0]);
    for (int64_t i = 0; i < y->type.dim[0]; i++)
        if ((labels[i] = label_in(y, i)) < 0)
            return NULL;
    return labels;
}

static bool read_split(struct bm_ctx *ctx, const struct found *found, enum bm_splits split,
                       bool is_scored, const struct bm_type *input,
                       const struct bm_preprocess *preprocess, struct bm_samples *samples)
{
    struct bm_stored stored = {.is_scored = is_scored};
    if (!found->source->read(ctx, &found->folder, split, input, &stored))
        return false;
    if (!stored.x.data || (stored.x.type.rank && stored.x.type.dim[0] == 0))
        return true;
    if (!bm_fit_samples(ctx, stored.path, &stored.x, input, preprocess, samples))
        return false;
    if (!stored.y.data)
        return true;
    if (stored.y.type.rank == 0 || stored.y.type.dim[0] != samples->count)
        return bm_error(ctx, BM_IN_FILE(stored.path), "there are %d samples, but the labels are %s",
                        samples->count, bm_shape_text(ctx, &stored.y.type));
    samples->labels = labels_in(ctx, &stored.y);
    samples->targets = stored.y;
    samples->pages = stored.pages;
    if (stored.pages)
        bm_say("%s: %s pages, in %s patches of %dx%d", stored.path,
               bm_thousands(ctx, stored.pages->pages->len), bm_thousands(ctx, samples->count),
               stored.pages->height, stored.pages->width);
    return true;
}

bool bm_read_dataset(struct bm_ctx *ctx, const char *folder, enum bm_splits wanted,
                     const struct bm_type *input, const struct bm_preprocess *preprocess,
                     struct bm_dataset *dataset)
{
    struct bm_samples *train = &dataset->train;
    struct bm_samples *test = &dataset->test;
    struct found found = {.source = &bm_image_source};
    bool learns = wanted & BM_TRAIN_SPLIT;
    *dataset = (struct bm_dataset){0};
    if (!find_source(ctx, folder, &found))
        return false;
    for (int pass = 0; pass < 2 && !train->count && !test->count; pass++, wanted ^= BM_BOTH_SPLITS)
        if ((wanted & BM_TRAIN_SPLIT &&
             !read_split(ctx, &found, BM_TRAIN_SPLIT, !learns, input, preprocess, train)) ||
            (wanted & BM_TEST_SPLIT &&
             !read_split(ctx, &found, BM_TEST_SPLIT, true, input, preprocess, test)))
            return false;
    if (train->count && test->count && !train->pixels != !test->pixels) {
        bm_error(ctx, BM_IN_FILE(folder),
                 "one split holds bytes, which are scaled, and the other does not");
        return bm_note(ctx, "save both as uint8, or both as float32");
    }
    if (train->count || test->count)
        return true;
    bm_error(ctx, BM_IN_FILE(folder), "found no samples here");
    return bm_note(ctx, "bmcc reads IDX files, x_train and x_test as .npy or .npz, CIFAR's binary "
                        "batches, and folders of images");
}

void bm_sample_fill(const struct bm_samples *samples, int i, void *input)
{
    const struct bm_feed *feed = &samples->feed;
    size_t size = (size_t)feed->height * (size_t)feed->width * (size_t)feed->channels;
    if (samples->pixels)
        bm_feed_image(feed, samples->pixels + (size_t)samples->pick[i] * size, input);
    else
        bm_feed_values(feed, samples->values + (size_t)samples->pick[i] * size, input);
}

bool bm_sample_targets(struct bm_ctx *ctx, const struct bm_samples *samples,
                       const struct bm_type *output, struct bm_samples *targets)
{
    struct bm_preprocess scaling = BM_DEFAULT_PREPROCESS;
    const struct bm_tensor *stored = &samples->targets;
    if (!stored->data)
        return bm_error(ctx, BM_IN_FILE(samples->path), "the samples have no targets");
    /* Numbers, and masks of 0 and 1, are no picture to be scaled. */
    double largest = 0;
    for (int64_t i = 0, count = bm_type_count(&stored->type); i < count && largest <= 1; i++)
        largest = bm_load_real(stored->data, stored->type.dtype, i);
    if (stored->type.rank <= 2 || largest <= 1)
        scaling.scale = 1;
    if (!bm_fit_samples(ctx, samples->path, stored, output, &scaling, targets))
        return bm_note(ctx, "those are the targets, and the model's output");
    targets->count = samples->count;
    targets->pick = samples->pick;
    targets->pages = samples->pages;
    return true;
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

int bm_samples_of_page(const struct bm_samples *samples, int first)
{
    int end = first + 1;
    while (samples->pages && end < samples->count &&
           bm_patch_at(samples->pages, samples->pick[end])->page ==
               bm_patch_at(samples->pages, samples->pick[first])->page)
        end++;
    return end - first;
}

void bm_samples_cut(struct bm_ctx *ctx, const struct bm_samples *all, uint64_t seed, int count,
                    struct bm_samples *part, struct bm_samples *rest)
{
    int32_t *starts = BM_NEW(ctx, int32_t, (size_t)all->count);
    struct bm_samples groups = {.pick = starts};
    for (int i = 0; i < all->count; i += bm_samples_of_page(all, i))
        starts[groups.count++] = i;
    groups = bm_samples_shuffled(ctx, &groups, seed);

    int32_t *pick = BM_NEW(ctx, int32_t, (size_t)all->count);
    struct bm_samples shuffled = *all;
    shuffled.pick = pick;
    int boundary = 0;
    for (int i = 0, filled = 0; i < groups.count; i++) {
        int length = bm_samples_of_page(all, groups.pick[i]);
        boundary = boundary < count ? filled : boundary;
        memcpy(pick + filled, all->pick + groups.pick[i], (size_t)length * sizeof *pick);
        filled += length;
    }
    count = boundary ? boundary : count;
    *part = bm_samples_slice(&shuffled, 0, count);
    *rest = bm_samples_slice(&shuffled, count, shuffled.count - count);
}
