/* The ways in which people keep data sets. Each source gives a split as two stored arrays. */
#ifndef BM_DATA_SOURCE_H
#define BM_DATA_SOURCE_H

#include "data/dataset.h"
#include "data/pages.h"

/* The first dimension counts samples. An array that is absent has no data. */
struct bm_stored {
    const char *path; /* for messages */
    struct bm_tensor x, y;
    const struct bm_pages *pages; /* if the samples are their patches */
    bool is_scored;               /* given: the split is not read to be learnt from */
};

/* The names in a folder, sorted, without hidden ones and the litter of file managers. */
struct bm_folder {
    const char *path;
    GPtrArray *files, *folders;
};
struct bm_folder bm_list_folder(struct bm_ctx *ctx, const char *path);

/* The names in `names` that match a regular expression, ignoring case. */
GPtrArray *bm_matching(struct bm_ctx *ctx, const GPtrArray *names, const char *pattern);

/* A split of this name stands in for a missing test split. */
#define BM_VALIDATION_WORD "val(id(ation)?)?"

struct bm_source {
    const char *files; /* a folder is this source's if a file matches */
    /* Reads one split, or leaves `stored` empty if there is none. Samples that are not divided into
     * splits count as the training split. False after an error. */
    bool (*read)(struct bm_ctx *ctx, const struct bm_folder *folder, enum bm_splits split,
                 const struct bm_type *input, struct bm_stored *stored);
};
extern const struct bm_source bm_idx_source, bm_numpy_source, bm_cifar_source, bm_image_source;

/* Makes samples of a stored array, for a port whose first dimension counts samples. False, after an
 * error that gives both shapes, if they do not fit. */
bool bm_fit_samples(struct bm_ctx *ctx, const char *path, const struct bm_tensor *stored,
                    const struct bm_type *port, const struct bm_preprocess *preprocess,
                    struct bm_samples *samples);

#endif
