/* From a file and options to the graph that a command works on. */
#ifndef BM_DRIVER_MODEL_H
#define BM_DRIVER_MODEL_H

#include "driver/options.h"

struct bm_model {
    struct bm_graph *given; /* as imported, before any pass */
    struct bm_graph *graph;
    bool rewritten;
    struct bm_preprocess preprocess;
    struct bm_dataset data;       /* empty without --data */
    const struct bm_samples *val; /* or NULL */
    /* The test split or, where there is none, all samples; less any that this command tuned or
     * chose on. */
    struct bm_samples scored;
};

/* Imports the model, and reads the samples that the options name. False after an error. */
bool bm_open_model(const struct bm_options *o, struct bm_model *model);

/* Whether the options, or the model's own declarations, ask for a rewrite. */
bool bm_wants_rewrite(const struct bm_options *o, const struct bm_graph *g);

/* Simplifies it, then rewrites and quantises it as the options ask. */
bool bm_transform_model(const struct bm_options *o, struct bm_model *model);

/* Its rewrite alone. With `train`, which may be NULL, a new network is trained in its new form. */
bool bm_rewrite_model(const struct bm_options *o, struct bm_model *model,
                      const struct bm_train_options *train);

/* Both of those. */
bool bm_load_model(const struct bm_options *o, struct bm_model *model);

bool bm_save_onnx(const struct bm_options *o, const struct bm_graph *g, const char *path);

#endif
