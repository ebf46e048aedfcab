/* What portable C takes on a microcontroller: a Cortex-M4, by `arm-none-eabi-gcc -Os`. */
#ifndef BM_BACKENDS_C_FOOTPRINT_H
#define BM_BACKENDS_C_FOOTPRINT_H

#include "backends/c/emit.h"

struct bm_footprint {
    size_t flash; /* the constants, and an estimate of the code: the `text` of NAME.o */
    size_t ram;   /* the workspace, the inputs and the outputs; the stack is not counted */
};

/* `sizes` are those of g's portable C. */
struct bm_footprint bm_footprint_of(const struct bm_graph *g, const struct bm_c_sizes *sizes);

#endif
