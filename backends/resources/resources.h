/* What a design takes of an FPGA. */
#ifndef BM_BACKENDS_RESOURCES_RESOURCES_H
#define BM_BACKENDS_RESOURCES_RESOURCES_H

#include <jansson.h>

#include "backends/resources/family.h"
#include "backends/verilog/netlist.h"

enum bm_resource { BM_LUTS, BM_REGISTERS, BM_RAM_BLOCKS, BM_DSPS, BM_RESOURCES };

struct bm_resources {
    int64_t of[BM_RESOURCES];
};

/* For iCE40, with no tool and no DSP. The instance's netlist has files. False if there is no
 * estimate for its module. */
bool bm_estimate_resources(const struct bm_instance *instance, struct bm_resources *resources);

struct bm_synthesis {
    const char *tool, *command;
    /* One for each instance. Their sum is exact, but logic that Yosys has merged across a boundary
     * may be counted on either side of it. */
    struct bm_resources *parts;
};

/* Runs Yosys. `files` holds the netlist's tables. Enters the number of cells of each type in the
 * object `cells`. False after an error. */
bool bm_count_resources(const struct bm_netlist *netlist, struct bm_files *files,
                        enum bm_family family, json_t *cells, struct bm_synthesis *synthesis);

#endif
