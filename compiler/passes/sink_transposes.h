/* sink_transposes for hardware, whose ports stream in any order. */
#ifndef BM_PASSES_SINK_TRANSPOSES_H
#define BM_PASSES_SINK_TRANSPOSES_H

#include "ir/graph.h"

/* The pass, for a target on which transposing an input costs nothing. False after an error. */
bool bm_sink_transposes_to_ports(struct bm_graph *g);

#endif
