/* Deciding which layers to rewrite, and with how many branches and weights. */
#ifndef BM_REWRITE_BM_PLAN_H
#define BM_REWRITE_BM_PLAN_H

#include "rewrite/bm.h"
#include "rewrite/bm_layer.h"

/* One of the original's conv or fc layers. */
struct bm_candidate {
    const struct bm_node *node;
    struct bm_observation seen;             /* in the original */
    const struct bm_covariance *covariance; /* of its inputs there, or NULL */
    double need;       /* for branches: the layers get them in proportion to this */
    int most_branches; /* as the options or the network have it, or 0 */
    float keep;        /* likewise */
    bool chosen;
    struct bm_form form;
    double sensitivity; /* of the loss to its weights, when it was last tuned */
};

struct bm_rewrite_plan {
    const struct bm_rewrite_options *options;
    struct bm_graph *source; /* the original, for one shard of samples */
    struct bm_candidate *layers;
    int n_layers;
    bool deep;
    bool named;     /* the user chose the layers, so they stay chosen */
    int generosity; /* how many times the plan has been given more branches */
    int shrinkings; /* and how many times it has been made cheaper */
};

/* Whether g has so many layers that it is planned and tuned as a deep network. */
bool bm_is_deep(const struct bm_graph *g);

/* The first plan to try. False after an error. */
bool bm_plan_rewrite(struct bm_rewrite_plan *plan, const struct bm_graph *g,
                     const struct bm_rewrite_options *options,
                     const struct bm_calibration *calibration);

/* Changes to a plan that costs more and should lose less. False if the options leave none. */
bool bm_plan_relax(struct bm_rewrite_plan *plan);

int bm_plan_count_chosen(const struct bm_rewrite_plan *plan);

/* What a layer costs for each sample, counted in the work of one BM weight: an addition and a
 * comparison. The form's length is not 0. */
double bm_form_cost(const struct bm_node *layer, struct bm_form form);

/* What users call a layer. */
const char *bm_layer_name(struct bm_ctx *ctx, const struct bm_node *layer);

#endif
