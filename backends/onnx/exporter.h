/* What the parts of the ONNX exporter share.
 *
 * The IR is channels-last and ONNX's layers are channels-first. So each value is written with its
 * axes in whatever order its producer gave, and is transposed only for a reader that needs another.
 * The IR's own transposes then cost nothing, and layers follow one another directly. */
#ifndef BM_BACKENDS_ONNX_EXPORTER_H
#define BM_BACKENDS_ONNX_EXPORTER_H

#include "backends/onnx/writer.h"
#include "ops/layer/layer.h"

/* Axis i of the written tensor is the node's axis[i]. */
struct bm_onnx_layout {
    int rank;
    int64_t axis[BM_MAX_RANK];
};

/* One way in which a node's tensor has been written. */
struct bm_onnx_form {
    const char *name;
    struct bm_onnx_layout layout;
    struct bm_onnx_form *next;
};

struct bm_exporter {
    struct bm_onnx_writer w;
    GHashTable *forms;    /* by node: the first is its producer's */
    Onnx__Node *main;     /* the node that should bear the layer's name, if not the newest */
    GPtrArray *functions; /* of the model */
    int *opset;           /* of the model: the least that its nodes need */
};

/* layout.c */
struct bm_onnx_layout bm_onnx_plain(int rank);
struct bm_onnx_layout bm_onnx_channels_at(int rank, int channel_axis); /* moved to position 1 */
struct bm_onnx_layout bm_onnx_filters_first(int rank); /* [F, C / groups, kernel...] */
struct bm_onnx_layout bm_onnx_layout_of(const struct bm_exporter *e, const struct bm_node *n);
/* The layout that suits a node whose inputs have its rank. */
struct bm_onnx_layout bm_onnx_common_layout(const struct bm_exporter *e, const struct bm_node *n);
int64_t bm_onnx_position(const struct bm_onnx_layout *layout, int64_t axis);
struct bm_ints bm_onnx_arranged(struct bm_ctx *ctx, const struct bm_onnx_layout *layout,
                                struct bm_ints by_axis);
/* Records how n has been written; and gives n's tensor in a layout, converting it if need be. */
void bm_onnx_put(struct bm_exporter *e, const struct bm_node *n, const char *name,
                 struct bm_onnx_layout layout);
const char *bm_onnx_get(struct bm_exporter *e, const struct bm_node *n,
                        struct bm_onnx_layout layout);
const char *bm_onnx_get_plain(struct bm_exporter *e, const struct bm_node *n);
const char **bm_onnx_get_inputs(struct bm_exporter *e, const struct bm_node *n,
                                struct bm_onnx_layout layout);

/* How a primitive is written in standard operators; a row without `op` ends a table. */
struct bm_onnx_rule {
    const struct bm_op *op;
    void (*write)(struct bm_exporter *e, const struct bm_node *n);
};
extern const struct bm_onnx_rule bm_onnx_move_rules[], bm_onnx_math_rules[], bm_onnx_layer_rules[];

/* export.c: writes n in standard operators. Its rule must exist. */
void bm_onnx_write_standard(struct bm_exporter *e, const struct bm_node *n);

/* math.c: for primitives whose descriptors name an ONNX operator. */
void bm_onnx_write_described(struct bm_exporter *e, const struct bm_node *n);

/* layers.c: gives the newest node a window's attributes. */
void bm_onnx_set_window(struct bm_onnx_writer *w, const struct bm_window *window, bool padded);
/* The window's padding as Pad takes it, for two leading axes and then the spatial ones. */
struct bm_ints bm_onnx_plane_pads(struct bm_ctx *ctx, const struct bm_window *window);

/* stored.c: nodes of our own domain, with their functions. */
bool bm_onnx_is_stored(const struct bm_node *n);
void bm_onnx_write_stored(struct bm_exporter *e, const struct bm_node *n);
/* Gives an input's or a constant's value its number format, if it has one. */
const char *bm_onnx_with_format(struct bm_exporter *e, const char *name,
                                const struct bm_type *type);

/* integer.c: writes the body of an integer primitive's function, and returns its result. NULL for
 * any other operator. */
typedef const char *bm_onnx_body(struct bm_onnx_writer *w, const struct bm_node *n,
                                 const char *const *in);
bm_onnx_body *bm_onnx_integer_body(const struct bm_op *op);

/* integer_layers.c: each gives the layer's sums as i64, in the shape of its result. */
bm_onnx_body bm_onnx_qconv_sums, bm_onnx_bmconv_sums;
/* x - x.zero, in the given type. */
const char *bm_onnx_centred(struct bm_onnx_writer *w, const char *x, const struct bm_word *word,
                            enum bm_dtype dtype);

#endif
