/* A picture of a mapped design. */
#ifndef BM_BACKENDS_MLUT_FLOORPLAN_H
#define BM_BACKENDS_MLUT_FLOORPLAN_H

#include "backends/mlut/configure.h"
#include "backends/verilog/netlist.h"

/* Appends an SVG file that shows the array twice: coloured by layer, and by use. */
void bm_draw_floorplan(GString *out, const struct bm_netlist *netlist,
                       const struct bm_mapping *mapping);

#endif
