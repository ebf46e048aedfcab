/* The interface of a generated model: its header file. */
#ifndef BM_BACKENDS_C_API_H
#define BM_BACKENDS_C_API_H

#include "ir/graph.h"

/* "void FUNCTION(const float *input0, float *output0, void *workspace)". */
void bm_append_c_signature(GString *out, const struct bm_graph *g, const char *function);

/* `raw` is g's raw graph, or NULL. */
void bm_append_c_header(GString *out, const struct bm_graph *g, const struct bm_graph *raw,
                        const char *name, size_t workspace_bytes);

#endif
