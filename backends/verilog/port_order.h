/* Ports that stream in the order that the design has inside. */
#ifndef BM_BACKENDS_VERILOG_PORT_ORDER_H
#define BM_BACKENDS_VERILOG_PORT_ORDER_H

#include "ir/graph.h"

/* Where a reshape hides a transpose from a port of a swept raw graph, brings part of that
 * transpose next to the port, where it is free. */
void bm_order_ports(struct bm_graph *g);

#endif
