/* Building a design's memories, cycle for cycle, from what tiles have. */
#ifndef BM_BACKENDS_MLUT_MEMORY_H
#define BM_BACKENDS_MLUT_MEMORY_H

#include "backends/mlut/circuit.h"

/* Nets, lowest bit first. */
struct bm_memory_port {
    const int *address, *data;
    const int *enable; /* one for a read; one for each bit for a write */
};

/* Reads are clocked, and do not see a write of the same cycle. Later write ports win. */
struct bm_memory {
    int rows, width, address_bits;
    const bool *contents; /* of a ROM, row after row */
    int n_writes;
    const struct bm_memory_port *writes;
    bool is_ring; /* written in order from row 0, round and round */
};

/* Adds a register like bm_add_register(), or finds one that the design has already. */
typedef int bm_register_source(void *design, int data, int enable);

/* Adds what one read port needs, and makes its `data` nets the result. */
void bm_add_memory(struct bm_circuit *c, const struct bm_memory *memory,
                   const struct bm_memory_port *read, bm_register_source *get_register,
                   void *design);

#endif
