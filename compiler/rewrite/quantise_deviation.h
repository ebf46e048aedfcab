/* How far a graph strays from the surveyed one, on the survey's own inputs. */
#ifndef BM_REWRITE_QUANTISE_DEVIATION_H
#define BM_REWRITE_QUANTISE_DEVIATION_H

#include "rewrite/calibrate.h"

struct bm_deviation {
    /* As shares of an output's magnitude, in the worst output and family. A channel that is far
     * smaller than the others is held to its own magnitude. */
    double rms, max;
    double changed; /* the share of labelled samples whose class changed */
};

/* Runs a candidate, whose outputs are the survey's judged tensors, on at most `most_runs` runs of
 * each family. False after an error. */
bool bm_measure_deviation(const struct bm_survey *survey, const struct bm_graph *candidate,
                          int most_runs, struct bm_deviation *deviation);

#endif
