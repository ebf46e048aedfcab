/* Which samples may be used for what. Gradients, choices and reported figures each have their own,
 * and choices are made on samples that the model was not trained on. */
#ifndef BM_TRAIN_VALIDATION_H
#define BM_TRAIN_VALIDATION_H

#include "train/recipe.h"

/* Metadata: the training samples that a model never saw, as JSON. They are the first `count` after
 * a shuffle with `seed`, and their pixels have the checksum `crc32`. */
#define BM_META_VALIDATION "bmcc.validation"
/* Likewise, the test samples that choices were made on. */
#define BM_META_CHOSEN "bmcc.chosen_on"

struct bm_split {
    struct bm_samples train, choose, report;
    const char *choose_text, *report_text; /* where they came from: "the test split" */
};

/* The CRC-32 of the selected samples, as they are stored. */
uint32_t bm_samples_checksum(const struct bm_samples *samples);

/* For training g: leaves it with a record that will be true of it afterwards, or none. False after
 * an error. */
bool bm_split_for_training(struct bm_graph *g, const struct bm_train_options *options,
                           struct bm_split *split);

/* For rewriting g. `train` is empty if the data has no training split. False after an error. */
bool bm_split_for_rewrite(struct bm_graph *g, const struct bm_dataset *data,
                          const struct bm_samples *val, uint64_t seed, struct bm_split *split);

/* The test samples that are left to report on, when `val`, which may be NULL, has some of them. */
struct bm_samples bm_test_apart_from(struct bm_graph *g, const struct bm_samples *test,
                                     const struct bm_samples *val, uint64_t seed);

/* If choices for g were made on some of `test`, gives the others. */
bool bm_unchosen_samples(const struct bm_graph *g, const struct bm_samples *test,
                         struct bm_samples *unchosen);

/* If `percent`, g's accuracy on `samples`, is far below that of a trained model, says so on
 * standard error, with what the usual kinds of preprocessing score. False after an error. */
bool bm_check_preprocessing(struct bm_graph *g, const struct bm_samples *samples, double percent);

#endif
