/* A netlist as Verilog. */
#ifndef BM_BACKENDS_VERILOG_PRINT_H
#define BM_BACKENDS_VERILOG_PRINT_H

#include "backends/verilog/netlist.h"

/* Adds NAME.v: the top module, which holds only wires and instances, then the modules it needs. */
void bm_print_verilog(struct bm_files *files, const struct bm_netlist *netlist);

/* False, after an error, for a port's name or Verilator's own for the top level. */
bool bm_check_module_name(struct bm_ctx *ctx, const char *name);

/* The top module's name as Verilog spells it: escaped, if it is a keyword. */
const char *bm_top_module(const struct bm_netlist *netlist);

/* The lines between the brackets of its header. */
const char *bm_port_declarations(const struct bm_netlist *netlist);

#endif
