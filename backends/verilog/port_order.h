/* Ports that stream in the order that the design has inside. */
#ifndef BM_BACKENDS_VERILOG_PORT_ORDER_H
#define BM_BACKENDS_VERILOG_PORT_ORDER_H

#include "ir/graph.h"

/* Brings as much of a swept raw graph's transposing as it can next to the ports, which do it for
 * nothing. False after an error. */
bool bm_order_ports(struct bm_graph *g);

#endif
