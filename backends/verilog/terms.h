/* A layer as lists of only the weights that count, and the two kinds of hardware that follow such
 * lists: a schedule, and the whole layer unrolled.
 *
 * A filter's sum is that of its terms. In a BM layer a term is a branch; in an ordinary one it is
 * one product, so it has one weight and never subtracts. */
#ifndef BM_BACKENDS_VERILOG_TERMS_H
#define BM_BACKENDS_VERILOG_TERMS_H

#include "backends/verilog/layer.h"

struct bm_weight {
    int32_t input; /* of the neuron, in the order of qconv's weights */
    int32_t value; /* as bm_multiply or bm_branch takes it; 0 has no effect */
};

struct bm_term {
    const struct bm_weight *weights;
    int32_t length;
    bool subtracts;
};

struct bm_terms {
    int64_t filters;
    const int64_t *starts;       /* filter f has the terms from starts[f] up to starts[f + 1] */
    const struct bm_term *terms; /* each filter's longest first */
    int64_t weights, longest;    /* in all; in one term */
    int64_t most;                /* terms in one filter */

    int bits, weight_bits, sum_bits;
    bool is_signed;  /* its words are; in a BM layer, they have a sign bit */
    int64_t padding; /* the word */
    const struct bm_channel *channels;

    /* For a BM layer, as bm_branch has them; otherwise exp_bits is 0. */
    int exp_bits, index_bits;
    const uint8_t *exp; /* for each margin that index_bits can hold */
};

/* The cheapest fold for a schedule. It has `filters`, `pixels`, `turns`, `units`, the `ports` of
 * each unit, and the `row` of words in each beat of its buffer. Its input has `words` a beat, as
 * from bm_arriving(). */
struct bm_fold bm_fold_sparse(const struct bm_stage *stage, int words,
                              const struct bm_terms *terms);

/* Just the cycles and cost. */
struct bm_fold bm_fold_unrolled(const struct bm_stage *stage, const struct bm_terms *terms);

/* Each of these pads its input, and gives the layer's result. */
const struct bm_stream *bm_add_sparse(const struct bm_stage *stage, const struct bm_stream *in,
                                      const struct bm_terms *terms, struct bm_fold fold);
const struct bm_stream *bm_add_unrolled(const struct bm_stage *stage, const struct bm_stream *in,
                                        const struct bm_terms *terms);

/* Where a neuron's inputs lie: the address of each from its group's first channel, given the taps
 * of a window; and filter f's first channel. */
struct bm_levels bm_neuron_inputs(const struct bm_node *layer, const struct bm_levels *taps);
int64_t bm_first_input(const struct bm_node *layer, int64_t f);

/* Sets the parameters that both modules have. */
void bm_set_terms(const struct bm_stage *stage, struct bm_instance *instance,
                  const struct bm_terms *terms);

/* Of the parts of a bm_branch: one pixel's lanes, and the table with the adder that it feeds. */
int64_t bm_lanes_cost(const struct bm_terms *terms, int64_t lanes, bool continues);
int64_t bm_exp_cost(const struct bm_terms *terms);

/* With one turn. */
int bm_branch_latency(int64_t lanes, bool continues);

#endif
