/* The student: the original network with some layers in BM form, while it is tuned. */
#ifndef BM_REWRITE_BM_STUDENT_H
#define BM_REWRITE_BM_STUDENT_H

#include "rewrite/bm_lanes.h"
#include "rewrite/bm_layer.h"

struct bm_student {
    struct bm_ctx *ctx;
    struct bm_weights weights;          /* of the rest; their source takes one shard of samples */
    struct bm_layer **layer_at;         /* by the source's node id; NULL for nodes that stay */
    const struct bm_result **format_at; /* likewise: what a join is rounded to, or NULL */
    struct bm_layer *layers;
    int n_layers;
};

/* With every layer ordinary, and room for this many BM layers. */
struct bm_student bm_student_new(struct bm_ctx *ctx, const struct bm_graph *source, int layers);

/* The counterparts of the source's nodes, by id. Those in lanes may be missing. */
struct bm_built {
    struct bm_node **made;
    struct bm_lanes *lanes;
};

/* Builds the student in floats. Branches are maxima if `from` is 0, and else p-norms, with p rising
 * from `from` to `to`. */
struct bm_built bm_student_build(const struct bm_student *student, struct bm_network *net,
                                 float from, float to);

/* Completes observations, of which `layer` and any `n_patches` are set, from what the student
 * computes now, with maxima. They are allocated in `ctx`. False after an error. */
bool bm_student_observe(struct bm_ctx *ctx, const struct bm_student *student,
                        const struct bm_calibration *calibration, int count,
                        struct bm_observation *seen);

/* The same for its BM layers, in their order. NULL after an error. */
struct bm_observation *bm_student_observe_bm(struct bm_ctx *ctx, const struct bm_student *student,
                                             const struct bm_calibration *calibration);

/* Chooses number formats from what the student computes now, and takes its layers from BM_PLAIN to
 * BM_ROUNDED. False after an error. */
bool bm_student_round(const struct bm_student *student, const struct bm_calibration *calibration);

/* The rounded student with integer BM layers, and the rest in floats: a copy, which
 * further tuning leaves alone. NULL after an error. */
struct bm_graph *bm_student_export(const struct bm_student *student);

#endif
