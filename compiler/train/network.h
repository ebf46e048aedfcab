/* Graphs whose weights can change.
 *
 * Parameters live outside any graph. A network is built over them in one of two forms: in training
 * form they are inputs, and batch norm and dropout work on the batch; frozen, they are constants.
 * Building is cheap, so whoever changes a network's structure just builds it again. */
#ifndef BM_TRAIN_NETWORK_H
#define BM_TRAIN_NETWORK_H

#include "train/head.h"

struct bm_parameter {
    struct bm_type type;
    float *value;
    float rate;          /* multiplies the learning rate */
    bool decays;         /* is subject to weight decay */
    const float *pruned; /* if set, values stay 0 wherever this is */
    /* The optimiser's: moving averages of the gradient and its square, and how many steps made them
     */
    float *mean, *square;
    int steps;
};

/* With a rate of 1, and a copy of `value`, or zeros if that is NULL. */
struct bm_parameter *bm_parameter_new(struct bm_ctx *ctx, struct bm_type type, const float *value);

/* What the trainer does, at each step, for one node of a network in training form. */
struct bm_binding {
    enum {
        BM_LEARNED,  /* an input: feed it the parameter, and move that against the gradient */
        BM_AVERAGED, /* any node: move the parameter towards its value */
        BM_MASK,     /* an input: 0 with probability `from`, and else 1 / (1 - from) */
        BM_RAMP,     /* a scalar input: from `from` to `to` in equal ratios, over the run */
    } role;
    struct bm_node *node;
    struct bm_parameter *parameter;
    float from, to;
};

struct bm_network {
    struct bm_graph *graph; /* its first input takes samples */
    bool training;
    GArray *bindings; /* of struct bm_binding */
    /* In training form, either may be set: the teacher's logits, where the graph holds the teacher
     * too, and a scalar that is added to the samples' mean loss. */
    struct bm_node *taught, *penalty;
    const struct bm_graph *like; /* its metadata keeps the curve of training */
};

/* An empty network, with the file name and metadata of `like`. */
struct bm_network bm_network_new(struct bm_ctx *ctx, const struct bm_graph *like, bool training);

/* A frozen network borrows the parameter's values. */
struct bm_node *bm_network_parameter(struct bm_network *net, struct bm_parameter *parameter);

/* Only for training form. */
struct bm_node *bm_network_ramp(struct bm_network *net, float from, float to);

/* offset + gain * x, with a value of each for every channel. */
struct bm_affine {
    struct bm_node *offset, *gain;
};

/* Batch norm in training form: what gives x the `wanted` offset as its mean, and the gain as its
 * deviation, as rows of [1, channels]. It keeps `mean` and `variance` up to date, for freezing. */
struct bm_affine bm_network_normalise(struct bm_network *net, struct bm_node *x, int axis,
                                      float epsilon, struct bm_affine wanted,
                                      struct bm_parameter *mean, struct bm_parameter *variance);

/* A parameter for each use of a constant in `source` that training should change. */
struct bm_weights {
    const struct bm_graph *source;
    struct bm_parameter ***of; /* by node id, then by input; NULL for other inputs */
    int count;
};
struct bm_weights bm_weights_new(struct bm_ctx *ctx, const struct bm_graph *source);

/* Starts a network with the source's inputs. Returns a table for the counterparts of the source's
 * nodes, by id, with the inputs' filled in. */
struct bm_node **bm_network_inputs(struct bm_network *net, const struct bm_graph *source);

/* Ends a frozen one with the source's outputs. NULL after an error. */
struct bm_graph *bm_network_finish(struct bm_network *net, const struct bm_graph *source,
                                   struct bm_node *const *made);

/* Adds the counterpart of the source's node n, given those of the earlier nodes. */
struct bm_node *bm_network_copy(struct bm_network *net, const struct bm_weights *weights,
                                const struct bm_node *n, struct bm_node *const *made);

/* Builds the whole source in an empty network. Returns the counterparts of its nodes, by id. */
struct bm_node **bm_network_copy_all(struct bm_network *net, const struct bm_weights *weights);

/* The source, borrowing the parameters' values. NULL after an error. */
struct bm_graph *bm_weights_freeze(struct bm_ctx *ctx, const struct bm_weights *weights);

#endif
