/* Reading a model. Both front ends give a swept graph of primitives, or NULL after errors. */
#ifndef BM_FRONTEND_FRONTEND_H
#define BM_FRONTEND_FRONTEND_H

#include "ir/graph.h"

/* Each table may be NULL. An entry that names nothing in the model is an error. */
struct bm_import_options {
    GHashTable *dims;   /* --dim: symbol to int64_t * */
    GHashTable *shapes; /* --input-shape: input name to struct bm_ints * */
    GHashTable *bound;  /* --bind: input name to struct bm_tensor *, which becomes a constant */
    uint64_t seed;      /* for weights that the DSL initialises */

    /* The types of the tensors that will be fed to the inputs that are not bound, in order. Open
     * dimensions that no option fixes take their sizes, if the ranks match. Entries may be NULL. */
    const struct bm_type *const *given;
    int n_given;
};

struct bm_graph *bm_import_onnx(struct bm_ctx *ctx, const char *path,
                                const struct bm_import_options *options);

struct bm_graph *bm_import_dsl(struct bm_ctx *ctx, const char *path,
                               const struct bm_import_options *options);

/* The same for text in memory; `path` names it in messages, and locates its .npy files. */
struct bm_graph *bm_import_dsl_text(struct bm_ctx *ctx, const char *path, const char *text,
                                    const struct bm_import_options *options);

/* Reads a file that holds one ONNX TensorProto. */
bool bm_read_onnx_tensor(struct bm_ctx *ctx, const char *path, struct bm_tensor *tensor);

/* Metadata. Set, to "1", in a network whose weights are only initialised; training removes it. */
#define BM_META_UNTRAINED "bmcc.untrained"
/* The layers that a DSL file declares BM, partitioned or binary: JSON, as docs/dsl.md describes. */
#define BM_META_FORMS "bmcc.forms"

#endif
