/* Fitting a circuit to the fabric's reset, and tidying it. */
#ifndef BM_BACKENDS_MLUT_SIMPLIFY_H
#define BM_BACKENDS_MLUT_SIMPLIFY_H

#include "backends/mlut/circuit.h"

/* An equivalent circuit that does not read the net `reset`, and starts from cleared registers. It
 * has no dead or duplicate cells, and no table ignores an input. Its readers are indexed. */
struct bm_circuit *bm_simplify_circuit(struct bm_circuit *c, int reset);

#endif
