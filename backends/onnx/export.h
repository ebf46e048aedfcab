/* The ONNX back end. */
#ifndef BM_BACKENDS_ONNX_EXPORT_H
#define BM_BACKENDS_ONNX_EXPORT_H

#include "ir/graph.h"

/* Appends a tidied or simplified graph as one ONNX file. False after an error. */
bool bm_export_onnx(GString *out, const struct bm_graph *g, const char *name);

/* Whether nodes of this primitive can be written. */
bool bm_onnx_can_export(const struct bm_op *op);

#endif
