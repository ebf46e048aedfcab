/* Building a list of ONNX nodes, for the model's graph or for a function's body. Values are their
 * names. Nothing here fails. */
#ifndef BM_BACKENDS_ONNX_WRITER_H
#define BM_BACKENDS_ONNX_WRITER_H

#include "frontend/onnx/format.h"

struct bm_onnx_writer {
    struct bm_ctx *ctx;
    GPtrArray *nodes;
    GPtrArray *initializers; /* NULL in a function, whose constants are nodes */
    GHashTable *names;       /* all that are taken, each with the last number tried after it */
    const char *stem;        /* of the names of new nodes and values; NULL for none */
};

struct bm_onnx_writer bm_onnx_writer(struct bm_ctx *ctx, bool is_function);

/* A message with its defaults: BM_ONNX_NEW(ctx, Node, node). */
#define BM_ONNX_NEW(ctx, Kind, kind) \
    ((Onnx__##Kind *)bm_onnx_message(ctx, &onnx__##kind##__descriptor))
void *bm_onnx_message(struct bm_ctx *ctx, const ProtobufCMessageDescriptor *descriptor);

/* Takes `wanted` as a name, with a number after it if need be. */
const char *bm_onnx_unique(struct bm_onnx_writer *w, const char *wanted);

/* Adds a node, and returns its one output. */
const char *bm_onnx_add(struct bm_onnx_writer *w, const char *type, int count,
                        const char *const *inputs);
#define BM_EMIT(w, type, ...)                                                                 \
    bm_onnx_add(w, type, (int)(sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)), \
                (const char *[]){__VA_ARGS__})

/* The newest node, and attributes for it. */
Onnx__Node *bm_onnx_last(const struct bm_onnx_writer *w);
const char *bm_onnx_second_output(struct bm_onnx_writer *w);
void bm_onnx_set(struct bm_onnx_writer *w, const char *name, struct bm_value value);
void bm_onnx_set_int(struct bm_onnx_writer *w, const char *name, int64_t value);
void bm_onnx_set_ints(struct bm_onnx_writer *w, const char *name, struct bm_ints values);
void bm_onnx_set_all(struct bm_onnx_writer *w, const struct bm_attr *table, const void *attrs);

/* Constants. bm_onnx_tensor() borrows the data; `name` may be NULL. */
const char *bm_onnx_tensor(struct bm_onnx_writer *w, const char *name, struct bm_tensor tensor);
const char *bm_onnx_scalar(struct bm_onnx_writer *w, enum bm_dtype dtype, double value);
const char *bm_onnx_i64(struct bm_onnx_writer *w, int64_t value);
const char *bm_onnx_list(struct bm_onnx_writer *w, struct bm_ints values);

/* Common nodes. */
const char *bm_onnx_cast(struct bm_onnx_writer *w, const char *x, enum bm_dtype to);
const char *bm_onnx_reshape(struct bm_onnx_writer *w, const char *x, struct bm_ints shape);
const char *bm_onnx_transpose(struct bm_onnx_writer *w, const char *x, struct bm_ints perm);
const char *bm_onnx_gather(struct bm_onnx_writer *w, const char *x, const char *indices, int axis);
const char *bm_onnx_reduce(struct bm_onnx_writer *w, const char *type, const char *x, int axis,
                           bool keep);

/* `a`, then `b`: as ONNX lists pads. */
struct bm_ints bm_onnx_joined(struct bm_ctx *ctx, struct bm_ints a, struct bm_ints b);

#endif
