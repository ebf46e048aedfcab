/* Transposed convs as ordinary ones, which have integer and BM forms. */
#ifndef BM_REWRITE_BM_TRANSPOSED_H
#define BM_REWRITE_BM_TRANSPOSED_H

#include "passes/pass.h"

/* Each that has constant weights becomes an fconv of its name, and moves. False after an error. */
bool bm_split_transposed(struct bm_graph *g);

#endif
