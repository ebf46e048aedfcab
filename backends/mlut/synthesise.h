/* From a design to a circuit, through Yosys. */
#ifndef BM_BACKENDS_MLUT_SYNTHESISE_H
#define BM_BACKENDS_MLUT_SYNTHESISE_H

#include "backends/mlut/circuit.h"
#include "backends/verilog/netlist.h"

extern const char *const bm_array_port_names[BM_ARRAY_PORTS];

/* A cell's part is the index of an instance of the netlist. `files` holds the netlist's tables.
 * NULL after an error. */
struct bm_circuit *bm_synthesise(const struct bm_netlist *netlist, struct bm_files *files);

#endif
