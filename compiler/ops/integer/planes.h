/* BM layers and their pooling on channels-first images, where each channel is a plane of bytes.
 * They appear only after bm_for_cpu(). The batch of an fc layer is one row of pixels: [C, N]. */
#ifndef BM_OPS_INTEGER_PLANES_H
#define BM_OPS_INTEGER_PLANES_H

#include "ops/integer/vector.h"

/* Each has the inputs and attributes of bmconv or pool_max. */
extern const struct bm_op bm_op_bmconv_planes, bm_op_pool_planes;

/* Whether a bmconv or a pool_max has such a form. */
bool bm_suits_planes(const struct bm_node *bmconv);
bool bm_pool_suits_planes(const struct bm_node *pool_max);

/* One of those nodes, as the channels-last node that it stands for. */
struct bm_channels_last_view {
    struct bm_node node, x;
    struct bm_node *in[BM_BMCONV_INPUTS];
};
const struct bm_node *bm_view_channels_last(struct bm_channels_last_view *view,
                                            const struct bm_node *n);

/* The `infer` of such a node, from that of the operator that it stands for. */
bool bm_infer_planes(struct bm_graph *g, struct bm_node *n, const struct bm_op *original);

enum { BM_ROWS, BM_COLUMNS };

struct bm_plane_axis {
    int64_t in, out, kernel, stride, dilation, pad;
};

/* The input positions under some results. */
static inline int64_t bm_plane_reach(const struct bm_plane_axis *a, int64_t results)
{
    return (results - 1) * a->stride + (a->kernel - 1) * a->dilation + 1;
}

/* Of a channels-last node with a window on at most two axes. */
struct bm_plane_axis bm_plane_axis(const struct bm_node *n, int which);

#endif
