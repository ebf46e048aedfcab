/* Samples, with any labels or targets, fitted to a model's input. docs/data.md lists the forms. */
#ifndef BM_DATA_DATASET_H
#define BM_DATA_DATASET_H

#include "data/preprocess.h"

/* A selection of a data set's samples. Copying it is cheap, and threads may share it. */
struct bm_samples {
    int count;
    const int32_t *pick;   /* which of the stored ones, in order */
    const uint8_t *pixels; /* each [height, width, channels]; NULL unless the samples are 8-bit */
    const float *values;   /* likewise, for all other samples, which are taken as they are */
    const int32_t *labels; /* NULL if there are none */
    struct bm_tensor targets; /* as stored, if there are any: see bm_sample_targets() */
    const char *path;
    struct bm_feed feed;
    const struct bm_pages *pages; /* if the stored samples are their patches */
};

/* A split that the folder lacks has no samples. */
struct bm_dataset {
    struct bm_samples train, test;
};

enum bm_splits { BM_TRAIN_SPLIT = 1, BM_TEST_SPLIT = 2, BM_BOTH_SPLITS = 3 };

/* Reads the `wanted` splits in `folder` or, if it has none of them, the other. False after an
 * error: also if the samples do not fit `input`, whose first dimension counts samples. */
bool bm_read_dataset(struct bm_ctx *ctx, const char *folder, enum bm_splits wanted,
                     const struct bm_type *input, const struct bm_preprocess *preprocess,
                     struct bm_dataset *dataset);

/* Writes sample i as the model takes it: preprocessed, in its layout and element type. */
void bm_sample_fill(const struct bm_samples *samples, int i, void *input);

static inline int bm_sample_label(const struct bm_samples *samples, int i)
{
    return samples->labels[samples->pick[i]];
}

/* The same selection's targets, as samples of a model's output: 8-bit ones become byte / 255. False
 * after an error, if they do not fit. */
bool bm_sample_targets(struct bm_ctx *ctx, const struct bm_samples *samples,
                       const struct bm_type *output, struct bm_samples *targets);

/* At most `count` samples, from `first`. */
struct bm_samples bm_samples_slice(const struct bm_samples *samples, int first, int count);
struct bm_samples bm_samples_shuffled(struct bm_ctx *ctx, const struct bm_samples *samples,
                                      uint64_t seed);

/* Shuffles `all`, which may be either of the parts, and cuts it after `count` samples. A page's
 * patches stay together and in order, so the cut moves on to the end of a page, if another follows.
 */
void bm_samples_cut(struct bm_ctx *ctx, const struct bm_samples *all, uint64_t seed, int count,
                    struct bm_samples *part, struct bm_samples *rest);

/* How many samples, from `first` on, are patches of one page; 1 if they are no patches. */
int bm_samples_of_page(const struct bm_samples *samples, int first);

#endif
