/* Deciding which layers to split and which to make binary. */
#ifndef BM_REWRITE_MLUTNET_PLAN_H
#define BM_REWRITE_MLUTNET_PLAN_H

#include "rewrite/bm.h"
#include "rewrite/bm_observe.h"

/* One of the original's conv or fc layers. */
struct bm_mlutnet_layer {
    const struct bm_node *node;
    const struct bm_observation *seen; /* in the original */
    int parts;                         /* 0 leaves it whole */
    bool binary;
    bool binary_by_choice; /* bmcc's, so it may be taken back */
    bool is_first;         /* no layer comes before it */
};

struct bm_mlutnet_plan {
    const struct bm_mlutnet_options *options;
    const struct bm_calibration *calibration;
    struct bm_graph *source; /* the original, for several samples; it declares only BM forms */
    struct bm_mlutnet_layer *layers;
    struct bm_mlutnet_layer **layer_at; /* by node id; NULL for other nodes */
    int n_layers;
    int input_bits;
};

/* Whether the options or the network's declarations ask for split or binary layers; for BM ones. */
bool bm_wants_mlutnet(const struct bm_graph *g, const struct bm_rewrite_options *options);
bool bm_wants_bm(const struct bm_graph *g, const struct bm_rewrite_options *options);

/* The first plan to try, for a graph that bm_tidy() has seen. False after an error. */
bool bm_mlutnet_plan(struct bm_mlutnet_plan *plan, const struct bm_graph *g,
                     const struct bm_rewrite_options *options,
                     const struct bm_calibration *calibration);

/* Whether the plan thresholds the model's input to one bit, and the options allow it eight. */
bool bm_mlutnet_may_widen_input(const struct bm_mlutnet_plan *plan);

/* Changes to a plan that costs more and should lose less. False if the options leave none. */
bool bm_mlutnet_relax(struct bm_mlutnet_plan *plan);

#endif
