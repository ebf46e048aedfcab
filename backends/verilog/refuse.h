/* What has no hardware. */
#ifndef BM_BACKENDS_VERILOG_REFUSE_H
#define BM_BACKENDS_VERILOG_REFUSE_H

#include "ir/graph.h"

/* False after an error for every such node and port of a raw graph. */
bool bm_check_hardware(const struct bm_graph *raw);

#endif
