/* The student: the original network with some layers in BM form, while it is tuned. */
#ifndef BM_REWRITE_BM_STUDENT_H
#define BM_REWRITE_BM_STUDENT_H

#include "rewrite/bm_layer.h"

struct bm_student {
    struct bm_ctx *ctx;
    struct bm_weights weights;  /* of the rest; their source takes BM_SHARD_SIZE samples */
    struct bm_layer **layer_at; /* by the source's node id; NULL for nodes that stay */
    struct bm_layer *layers;
    int n_layers;
};

/* Builds the student in floats, and returns the counterparts of the source's nodes, by id. Branches
 * are maxima if `from` is 0, and else p-norms, with p rising from `from` to `to`. */
struct bm_node **bm_student_build(const struct bm_student *student, struct bm_network *net,
                                  float from, float to);

/* Completes observations, of which only `layer` is set, from what the student computes now, with
 * maxima. They are allocated in `ctx`. False after an error. */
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
