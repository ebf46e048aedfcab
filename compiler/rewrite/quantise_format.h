/* What the quantiser knows about a float graph, and how it chooses each result's format. */
#ifndef BM_REWRITE_QUANTISE_FORMAT_H
#define BM_REWRITE_QUANTISE_FORMAT_H

#include "rewrite/quantise_graph.h"

/* What is known about one node of the float graph. */
struct tensor {
    const struct bm_node *user; /* the last; the only one, if the node has one use */
    bool absorbed;              /* its work is done by a node before it */
    bool meets_others; /* it is added or joined to another, so its scale is a power of two */
    bool feeds_layer;  /* unlike logits, whose bits are nearly free */
    struct bm_node *words;
};

struct quantiser {
    struct bm_graph *g; /* being built */
    const struct bm_survey *survey;
    const struct bm_precision *precision;
    struct tensor *tensors; /* by id */
};

/* The operand of a binary node that is computed at run time, or the first if both are. */
static inline const struct bm_node *variable_of(const struct bm_node *n)
{
    return n->in[0]->data ? n->in[1] : n->in[0];
}

static inline const struct bm_node *constant_of(const struct bm_node *n)
{
    return n->in[0]->data ? n->in[0] : n->in[1]->data ? n->in[1] : NULL;
}

static inline struct bm_node *words_of(const struct quantiser *q, const struct bm_node *n)
{
    return q->tensors[n->id].words;
}

static inline const struct bm_node *only_user(const struct quantiser *q, const struct bm_node *n)
{
    return n->uses == 1 ? q->tensors[n->id].user : NULL;
}

/* Whether n is a ReLU, or a min or max with one constant; and what it clips to. */
bool bm_is_clip(const struct bm_node *n, struct bm_range *clip);

/* Whether clipping and rounding may pass n. */
bool bm_keeps_order(const struct bm_node *n);

/* What a node would like of its result's scale; each may be 0. */
struct wish {
    double unit;   /* it is this times a power of two */
    double finest; /* finer steps would hold nothing */
    bool is_signed;
};

/* A format for what the survey saw at n, once it is clipped. */
struct bm_word bm_choose_word(const struct quantiser *q, const struct bm_node *n,
                              struct bm_range clip, struct wish wish);

/* The result stage of a node that rounds. It absorbs the clips and the quantize that alone follow
 * n. */
struct bm_result bm_choose_result(struct quantiser *q, const struct bm_node *n,
                                  struct bm_range clip, struct wish wish);

struct bm_node *bm_rescaled(struct quantiser *q, struct bm_node *x, struct bm_result result);

#endif
