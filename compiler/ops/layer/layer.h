/* Float conv, fc, pooling and matrix products.
 *
 * Images are channels-last in the IR: [N, spatial..., C]. That is the order in which hardware
 * streams them and vectors hold them. Front ends wrap these primitives in transposes, which a pass
 * cancels. An fc layer is a conv with no spatial axes. */
#ifndef BM_OPS_LAYER_LAYER_H
#define BM_OPS_LAYER_LAYER_H

#include "ir/graph.h"

enum { BM_MAX_SPATIAL = 3 };

/* Each list has one entry for each spatial axis, so all are empty for fc. No pad is negative, and a
 * window that would pass the padding's end is left out. Adding a node fills any list left empty,
 * with ones, or zeros for the pads. */
struct bm_window {
    struct bm_ints kernel, stride, dilation, pad_before, pad_after;
};

struct bm_conv {
    struct bm_window window;
    int64_t groups;
};

/* Rows of an attribute table, for a struct that starts with one of those. */
/* clang-format off */
#define BM_WINDOW_ATTRS                                                            \
    {BM_ATTR(struct bm_window, kernel)}, {BM_ATTR(struct bm_window, stride)},      \
    {BM_ATTR(struct bm_window, dilation)}, {BM_ATTR(struct bm_window, pad_before)}, \
    {BM_ATTR(struct bm_window, pad_after)}
#define BM_CONV_ATTRS BM_WINDOW_ATTRS, {BM_ATTR(struct bm_conv, groups)}
/* clang-format on */

/* Checks the window against n->in[0], and gives n that input's type with the new spatial sizes. */
bool bm_infer_window(struct bm_graph *g, struct bm_node *n);

/* The same for a layer with `filters` output channels; it checks the groups too. */
bool bm_infer_conv(struct bm_graph *g, struct bm_node *n, int64_t filters);

/* An image's channels, or a layer's filters. */
static inline int64_t bm_last_dim(const struct bm_node *n)
{
    return n->type.rank ? n->type.dim[n->type.rank - 1] : 1;
}

/* How many inputs each neuron of a layer has: the window's taps times the group's channels. */
int64_t bm_fan_in(const struct bm_node *layer);

/* fconv(x, weight, bias), with struct bm_conv. The weight is [kernel..., C / groups, F] and the
 * bias [F]; neither need be constant. */
extern const struct bm_op bm_op_fconv;

/* With struct bm_window. Padding never wins. It takes f32 and integer words. */
extern const struct bm_op bm_op_pool_max;

/* With struct bm_window: the window's sum, padding counted as 0, over the number of its taps. */
extern const struct bm_op bm_op_pool_mean;

/* With struct bm_window: the i64 number, within its image, of the pixel that pool_max picks. */
extern const struct bm_op bm_op_pool_argmax;

/* [batch..., M, K] by [batch..., K, N]. The ranks are equal, and batch dimensions broadcast. */
extern const struct bm_op bm_op_matmul;

/* As NumPy's matmul. A constant matrix on the right makes it an fc layer. */
struct bm_node *bm_matmul(struct bm_graph *g, struct bm_node *a, struct bm_node *b);

#endif
