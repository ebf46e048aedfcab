/* A configured array as Verilog. */
#ifndef BM_BACKENDS_MLUT_PRINT_H
#define BM_BACKENDS_MLUT_PRINT_H

#include "backends/mlut/array.h"
#include "backends/verilog/netlist.h"

/* Verilator takes a pass for each tile on a path, and by default gives up after 100. */
#define BM_VERILATOR_PASSES 100000

/* Adds NAME.v and the tiles' tables; of the netlist, only the name and the ports are used. Returns
 * the text of NAME.v. */
GString *bm_print_array(struct bm_files *files, const struct bm_netlist *netlist,
                        const struct bm_array *array);

/* Appends a module around that one, whose inputs are registered on the falling edge of the clock.
 */
void bm_print_wrapper(GString *out, const struct bm_netlist *netlist, const struct bm_array *array);

#endif
