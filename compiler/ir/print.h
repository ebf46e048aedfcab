/* The IR as text: a DSL program that reads back as the same graph. */
#ifndef BM_IR_PRINT_H
#define BM_IR_PRINT_H

#include "ir/graph.h"

void bm_print_ir(GString *out, const struct bm_graph *g);

#endif
