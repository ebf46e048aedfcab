/* Calibration: running a float graph on samples to see what its tensors hold, and measuring how far
 * another graph strays from it on the same samples. */
#ifndef BM_REWRITE_CALIBRATE_H
#define BM_REWRITE_CALIBRATE_H

#include "rewrite/quantise.h"
#include "rewrite/quantise_chain.h"

enum { BM_MAX_FAMILIES = 3 };

/* What one float tensor held. A magnitude is the largest absolute value. */
struct bm_seen {
    struct bm_real_range range;         /* it includes 0 */
    double magnitudes[BM_MAX_FAMILIES]; /* in each family of inputs */
    float *sizes;                       /* [family][channel]: magnitudes along the last axis */
    double *means;                      /* of each channel */
};

struct bm_survey {
    const struct bm_graph *graph;
    const struct bm_chain_link *links;
    const struct bm_samples *samples; /* those that were run, or NULL for synthetic inputs */
    const struct bm_calibration *calibration;
    int families, runs; /* each family of inputs, with its own scaling, has `runs` runs */
    struct bm_real_range scalings[BM_MAX_FAMILIES]; /* of synthetic inputs */

    struct bm_seen *seen; /* by node id, for the float tensors that need words */
    /* For each output, the tensor that it is judged by: itself before any reshaping, or the logits
     * of its softmax. */
    struct bm_output *judged;
    void ***expected; /* [family * runs + run][output]: their values */
};

/* Surveys a swept graph on at most `most_runs` runs in each family. False after an error. */
bool bm_calibrate(const struct bm_graph *g, const struct bm_calibration *calibration, int most_runs,
                  struct bm_survey *survey);

static inline double bm_magnitude(struct bm_real_range range)
{
    return fmax(-range.min, range.max);
}

/* The magnitude in the family where that is least but not 0: what a word's steps must resolve. */
double bm_least_magnitude(const struct bm_survey *survey, const struct bm_node *n);

/* A channel's magnitude over its tensor's, in the family where that is greatest; 0 if n is not
 * surveyed. */
double bm_channel_share(const struct bm_survey *survey, const struct bm_node *n, int64_t channel);

static inline int64_t bm_channels(const struct bm_type *type)
{
    return type->rank ? type->dim[type->rank - 1] : 1;
}

/* A graph with the surveyed one's inputs, ready to run. */
struct bm_runner {
    const struct bm_graph *graph;
    struct bm_machine *machine;
    void **inputs, **outputs;
};

/* False after an error. */
bool bm_runner_init(const struct bm_graph *g, struct bm_runner *runner);
void bm_runner_run(const struct bm_runner *runner, const struct bm_survey *survey, int family,
                   int run);

/* How many samples a run takes. */
int64_t bm_batch_of(const struct bm_graph *g);

#endif
