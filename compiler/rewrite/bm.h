/* The BM rewrite: choosing layers, tuning them, and holding the accuracy that was asked for. */
#ifndef BM_REWRITE_BM_H
#define BM_REWRITE_BM_H

#include "rewrite/mlutnet_options.h"
#include "rewrite/quantise.h"
#include "train/recipe.h"

struct bm_train_options;

/* How BM layers get their weights. docs/bm.md describes each way. */
enum bm_method { BM_USUAL_METHOD, BM_ANNEALED, BM_LAYERWISE, BM_FROM_SCRATCH };

struct bm_rewrite_options {
    struct bm_mlutnet_options mlutnet;
    /* If set, a new network is trained as a MLUTNet from the start, and has no BM layers. */
    const struct bm_train_options *train;
    bool bm;
    const char *layers; /* "conv", "all" or names with commas; NULL lets bmcc choose */
    int branches;       /* at most this many for each sign; 0 lets bmcc choose */
    float keep;         /* this share of the weights; 0 lets bmcc choose */
    float max_drop;     /* accuracy points */
    bool spends_drop;   /* the user set max_drop, so it may be traded for a cheaper model */
    enum bm_method method;
    int epochs; /* 0 lets bmcc choose */
    bool no_tune;
    struct bm_train_options training;  /* how to tune */
    const struct bm_dataset *data;     /* NULL only with no_tune */
    const struct bm_samples *val;      /* or NULL */
    struct bm_calibration calibration; /* for no_tune */
    uint64_t seed;
};

struct bm_rewritten {
    struct bm_graph *graph; /* an integer model, with the original's ports */
    bool within_drop;
    const char *summary; /* lines for standard output: what was chosen, and both accuracies */
};

/* Rewrites a simplified graph. Progress goes to standard error. False after an error. */
bool bm_rewrite_layers(struct bm_graph *g, const struct bm_rewrite_options *options,
                       struct bm_rewritten *result);

#endif
