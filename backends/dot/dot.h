/* The graph as a Graphviz picture. */
#ifndef BM_BACKENDS_DOT_DOT_H
#define BM_BACKENDS_DOT_DOT_H

#include "ir/graph.h"

void bm_print_dot(GString *out, const struct bm_graph *g, const char *name);

#endif
