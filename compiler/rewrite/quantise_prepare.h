/* Restating a float graph in the few operators that the quantiser has rules for. */
#ifndef BM_REWRITE_QUANTISE_PREPARE_H
#define BM_REWRITE_QUANTISE_PREPARE_H

#include "ir/graph.h"

/* Afterwards, outside tables, arithmetic is add, sub and mul with any constant second; a gain for
 * each channel is a layer; and reductions are means and maxima over adjacent axes. What cannot be
 * restated stays as it is. False after an error. */
bool bm_prepare_for_words(struct bm_graph *g);

#endif
