/* Float arithmetic that only leads to a sign, replaced by thresholds on what it starts from. They
 * are found by running that same arithmetic, so they are exact. Each builder takes a quantize, and
 * returns NULL, with no error, where it does not apply. */
#ifndef BM_PASSES_THRESHOLDS_H
#define BM_PASSES_THRESHOLDS_H

#include "ir/graph.h"

enum { BM_LONGEST_RUN = 8 };

/* Nodes in a row, the last first. */
struct bm_run {
    int count;
    struct bm_node *node[BM_LONGEST_RUN];
};

/* Fills `run` with the nodes that `belongs` accepts, from n back, and returns the one before them.
 */
struct bm_node *bm_run_back(struct bm_run *run, struct bm_node *n,
                            bool (*belongs)(const struct bm_node *n));

/* The bit of a 1-bit quantize, such as that of 2 * x - 1, as steps of x. */
struct bm_node *bm_early_threshold(struct bm_graph *g, const struct bm_node *q);

/* A sign of words that have been pooled and then normalised in float, as a qconv on each channel.
 */
struct bm_node *bm_thresholds_on_words(struct bm_graph *g, const struct bm_node *q);

#endif
