/* ONNX's windows, for Conv, the pools and their quantised forms. */
#ifndef BM_OPS_LAYER_ONNX_WINDOW_H
#define BM_OPS_LAYER_ONNX_WINDOW_H

#include "ops/layer/layer.h"

enum bm_auto_pad {
    BM_PAD_NOTSET,
    BM_PAD_SAME_UPPER,
    BM_PAD_SAME_LOWER,
    BM_PAD_VALID,
    BM_PAD_EMPTY
};
extern const char *const bm_auto_pad_names[];

struct bm_onnx_window {
    enum bm_auto_pad auto_pad;
    struct bm_ints kernel_shape, strides, dilations, pads;
};

/* Rows of an attribute table, for a struct that starts with one of those. */
/* clang-format off */
#define BM_ONNX_WINDOW_ATTRS                                                                   \
    {BM_CHOICE(struct bm_onnx_window, auto_pad, bm_auto_pad_names)},                           \
    {BM_ATTR(struct bm_onnx_window, kernel_shape)}, {BM_ATTR(struct bm_onnx_window, strides)}, \
    {BM_ATTR(struct bm_onnx_window, dilations)}, {BM_ATTR(struct bm_onnx_window, pads)}
/* clang-format on */

/* The window over x, which is [N, C, spatial...]. `weight` gives the kernel's shape; a pool passes
 * NULL. False after an error. */
bool bm_read_onnx_window(struct bm_graph *g, const struct bm_onnx_window *onnx,
                         const struct bm_node *x, const struct bm_node *weight,
                         struct bm_window *window);

/* A weight of [F, C / groups, kernel...] as [kernel..., C / groups, F]. */
struct bm_node *bm_weight_from_onnx(struct bm_graph *g, struct bm_node *weight);

#endif
