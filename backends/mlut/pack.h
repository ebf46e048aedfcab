/* Grouping cells that do well to share half a tile. */
#ifndef BM_BACKENDS_MLUT_PACK_H
#define BM_BACKENDS_MLUT_PACK_H

#include "backends/mlut/circuit.h"

struct bm_cluster {
    int cell;            /* one of them */
    int inputs, outputs; /* nets that cross its edge */
    float room;          /* that it needs for each of those, where 1 is usual */
};

struct bm_packing {
    int n_clusters;
    struct bm_cluster *clusters;
    int *cluster_of; /* each cell; -1 for a constant that nothing reads */
    int64_t pins;    /* all inputs and outputs */
};

struct bm_packing bm_pack(const struct bm_circuit *c);

#endif
