/* Partitioned layers as hardware has them: each sub-layer a node of its own. */
#ifndef BM_BACKENDS_VERILOG_SEPARATE_H
#define BM_BACKENDS_VERILOG_SEPARATE_H

#include "ir/graph.h"

/* A raw graph that computes the same words, with no connect, and in which only constants
 * broadcast. `origins` gets, for each of its layers, the layer of `raw` that it is, or is part of.
 * NULL after an error. */
struct bm_graph *bm_separate(const struct bm_graph *raw, GHashTable *origins);

#endif
