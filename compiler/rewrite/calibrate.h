/* Calibration: running a float graph on samples to find its tensors' ranges, and measuring how far
 * an integer model strays from it on the same samples. */
#ifndef BM_REWRITE_CALIBRATE_H
#define BM_REWRITE_CALIBRATE_H

#include "rewrite/quantise.h"
#include "rewrite/quantise_layer.h"

struct bm_survey {
    const struct bm_graph *graph;
    const struct bm_samples *samples; /* those that were run, or NULL for synthetic inputs */
    const struct bm_calibration *calibration;
    int families, runs; /* each family of inputs, with its own scaling, has `runs` runs */

    struct bm_range *ranges; /* by node id, of each float tensor */
    /* For each output, the tensor that it is judged by: itself, or the logits of its softmax. */
    struct bm_output *judged;
    void ***expected; /* [run][output]: their values */
};

/* False after an error. */
bool bm_calibrate(const struct bm_graph *g, const struct bm_calibration *calibration,
                  struct bm_survey *survey);

struct bm_deviation {
    /* As shares of an output's largest magnitude, in the worst output and family. */
    double rms, max;
    double changed; /* the share of labelled samples whose class changed */
};

/* Runs a candidate whose outputs are the survey's judged tensors. False after an error. */
bool bm_measure_deviation(const struct bm_survey *survey, const struct bm_graph *candidate,
                          struct bm_deviation *deviation);

#endif
