/* What an output folder holds besides the design itself. */
#ifndef BM_BACKENDS_VERILOG_FOLDER_H
#define BM_BACKENDS_VERILOG_FOLDER_H

#include "backends/verilog/design.h"

/* How a design that was mapped to a fabric differs from a plain one. */
struct bm_mapped {
    int64_t tiles;
    const char *verilator_option;
    const char *readme; /* ends the README */
};

/* Adds the twin, the bench, the manifest, the README and the Makefile, and says on standard error
 * what the design takes. `mapped` may be NULL. False after an error. */
bool bm_add_companions(struct bm_files *files, const struct bm_graph *g,
                       const struct bm_design *design, uint64_t seed,
                       const struct bm_mapped *mapped);

#endif
