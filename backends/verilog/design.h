/* Finding the least hardware that takes a sample every so many cycles. */
#ifndef BM_BACKENDS_VERILOG_DESIGN_H
#define BM_BACKENDS_VERILOG_DESIGN_H

#include "backends/verilog/timing.h"

struct bm_design {
    const struct bm_graph *raw;
    GHashTable *origins; /* for the node of a layer's instance, that layer in `raw` */
    struct bm_netlist *netlist;
    struct bm_timing timing;
    int64_t least_cycles; /* that any design of this model takes */
};

/* For an integer model. Its tables are added to `files`, unless that is NULL. False after an
 * error. */
bool bm_design_verilog(const struct bm_graph *g, const struct bm_verilog_options *options,
                       struct bm_files *files, struct bm_design *design);

#endif
