/* What the quantiser knows about a float graph, and how it chooses each result's format. */
#ifndef BM_REWRITE_QUANTISE_FORMAT_H
#define BM_REWRITE_QUANTISE_FORMAT_H

#include "rewrite/quantise_graph.h"

/* What is known about one node of the float graph. A table counts as a reader of its root. */
struct tensor {
    int readers;                /* outputs included */
    const struct bm_node *user; /* one of them, unless that is an output */
    bool may_be_negative;
    bool feeds_product; /* unlike logits, whose bits are nearly free */
    bool is_cut_short;  /* a clip or a quantize alone follows it */

    /* Tensors that are added or joined are kin, and their scales lie powers of two apart, so that
     * shifts align them. The rest is set in the eldest. */
    struct tensor *elder;
    bool meets_others;
    double unit; /* a scale that one of them is bound to have, or 0 */

    const struct bm_node *joins; /* the concat in whose format it had best be made, or NULL */
    struct bm_result joined;     /* of a concat, once that is chosen; until then of 0 bits */

    bool absorbed; /* its work is done by a node before it */
    struct bm_node *words;
};

struct quantiser {
    struct bm_graph *g; /* being built */
    const struct bm_survey *survey;
    const struct bm_precision *precision;
    struct tensor *tensors; /* by id */
    struct bm_made *made;   /* by id */
};

static inline struct bm_node *words_of(const struct quantiser *q, const struct bm_node *n)
{
    return q->tensors[n->id].words;
}

static inline const struct bm_node *only_user(const struct quantiser *q, const struct bm_node *n)
{
    return q->tensors[n->id].readers == 1 ? q->tensors[n->id].user : NULL;
}

static inline const struct bm_chain_link *link_at(const struct quantiser *q,
                                                  const struct bm_node *n)
{
    return &q->survey->links[n->id];
}

/* quantise_tensors.c: fills in q->tensors, as far as `joins`. */
void bm_study_tensors(struct quantiser *q);
struct tensor *bm_eldest(const struct quantiser *q, const struct bm_node *n);
/* Whether clipping and rounding may pass n. */
bool bm_keeps_order(const struct bm_node *n);

/* What a node knows of its result, and would like of its scale. */
struct wish {
    struct bm_real_range bound; /* no input takes it past this */
    double unit;                /* the scale is this times a power of two; or 0 */
    double finest;              /* finer steps would hold nothing; or 0 */
    int more_bits;              /* that are worth having, since they cost no multiplier */
};

/* How many bits resolve n's magnitude, or the largest of each of its filters' weights. */
int bm_significant_bits(const struct quantiser *q, const struct bm_node *n, enum bm_rounding which);

/* The result stage of a node that rounds. It absorbs the clips and the quantize that alone follow
 * n. */
struct bm_result bm_choose_result(struct quantiser *q, const struct bm_node *n,
                                  struct bm_real_range clip, struct wish wish);

/* One that absorbs nothing. */
struct bm_result bm_unclipped_result(struct quantiser *q, const struct bm_node *n,
                                     struct wish wish);

/* One for a concat or a pad, which all its parts share. */
struct bm_result bm_joined_result(struct quantiser *q, const struct bm_node *n, struct wish wish);

#endif
