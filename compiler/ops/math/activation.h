/* Activations as formulas, which their ONNX operators and the recurrent ones share. */
#ifndef BM_OPS_MATH_ACTIVATION_H
#define BM_OPS_MATH_ACTIVATION_H

#include "ir/graph.h"

struct bm_coefficients {
    float alpha, beta;
};

struct bm_activation {
    const char *name;
    struct bm_node *(*apply)(struct bm_graph *g, struct bm_node *x, struct bm_coefficients c);
    int n_coefficients;
    struct bm_coefficients defaults;
};

/* By ONNX's name, in any case. NULL if there is none. */
const struct bm_activation *bm_activation_named(const char *name);

#endif
