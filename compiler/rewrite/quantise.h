/* From a float graph to the integer model, with number formats found by calibration. */
#ifndef BM_REWRITE_QUANTISE_H
#define BM_REWRITE_QUANTISE_H

#include "data/dataset.h"

/* Where ranges come from: the samples, else the input's range, else synthetic inputs. */
struct bm_calibration {
    const struct bm_samples *samples; /* or NULL */
    bool has_input_range;
    float input_min, input_max;
    uint64_t seed;
    int bits; /* of words and weights, unchecked and unannounced; 0 finds the fewest that will do */
    int asked_bits; /* the user's, which outranks that, and whose error is announced; or 0 */
};

/* The integer model of a simplified graph. Parts that are already integer stay as they are, and a
 * float layer that leads to a quantize takes that format. NULL after errors, which name every node
 * that has no integer form. */
struct bm_graph *bm_quantise(struct bm_graph *g, const struct bm_calibration *calibration);

#endif
