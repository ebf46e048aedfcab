/* What the ONNX importer and exporter agree on: the schema's messages, the numbers of its
 * enumerations, and bmcc's own domain, which docs/onnx.md describes. */
#ifndef BM_FRONTEND_ONNX_FORMAT_H
#define BM_FRONTEND_ONNX_FORMAT_H

#include "frontend/onnx/onnx.pb-c.h"
#include "ir/graph.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN); /* as raw tensor data is */

enum bm_onnx_attribute_type {
    BM_ONNX_FLOAT = 1,
    BM_ONNX_INT = 2,
    BM_ONNX_STRING = 3,
    BM_ONNX_TENSOR = 4,
    BM_ONNX_GRAPH = 5,
    BM_ONNX_FLOATS = 6,
    BM_ONNX_INTS = 7,
    BM_ONNX_STRINGS = 8,
    BM_ONNX_SPARSE_TENSOR = 11,
};

/* A node of this domain is the primitive that its type names, up to a last "_" and number. */
#define BM_ONNX_DOMAIN "ai.bmcc"
enum { BM_ONNX_DOMAIN_VERSION = 1 };

/* The one operator there that is no primitive: it gives an input or a constant its number format.
 * Its attributes are those of `words`. */
#define BM_ONNX_FORMAT "format"

#endif
