/* The check that follows every pass. */
#ifndef BM_IR_VERIFY_H
#define BM_IR_VERIFY_H

#include "ir/graph.h"

/* Checks a swept graph's order, use counts and types. A failure is bmcc's own fault: the error
 * says so, and blames `culprit`. */
bool bm_verify_graph(struct bm_graph *g, const char *culprit);

#endif
