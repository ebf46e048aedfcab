/* Windows, as the files of this folder share them. */
#ifndef BM_OPS_LAYER_WINDOW_H
#define BM_OPS_LAYER_WINDOW_H

#include "ops/layer/layer.h"

/* One spatial axis of a window over an image. */
struct bm_axis {
    int64_t in, out, kernel, stride, dilation, before;
    int64_t shifts, shift_step; /* of a fused pool: where else each window is tried */
};

/* A window of any rank as one of three axes. The first axis stays first and, if there is another,
 * the last stays last; those added have size 1. */
struct bm_geometry {
    int64_t images, channels;
    struct bm_axis axis[BM_MAX_SPATIAL];
};

struct bm_geometry bm_geometry_of(const struct bm_window *window, const struct bm_type *in,
                                  const struct bm_type *out);
struct bm_axis *bm_geometry_axis(struct bm_geometry *geometry, int axis, int rank);

/* How many positions `outputs` neighbouring windows cover, and whether any reads padding. */
int64_t bm_axis_reach(const struct bm_axis *axis, int64_t outputs);
bool bm_reads_padding(const struct bm_geometry *geometry);

/* From a window's first tap to its last, both included. */
int64_t bm_window_span(const struct bm_window *window, int axis);
int64_t bm_ints_product(struct bm_ints list);
bool bm_ints_all(struct bm_ints list, int64_t value);
struct bm_ints bm_ints_filled(struct bm_ctx *ctx, int count, int64_t value);

/* Checks that `list` has `count` entries from `least` up to the size limit; if it is empty, fills
 * it with `least`. False after an error. */
bool bm_check_list(struct bm_graph *g, const char *name, struct bm_ints *list, int count,
                   int64_t least);

/* Checks a window's lists against the rank of x, and fills those left out. False after an error. */
bool bm_check_window(struct bm_graph *g, struct bm_window *window, const struct bm_node *x);

/* False, after an error, unless all of n's inputs are f32. */
bool bm_need_floats(struct bm_graph *g, const struct bm_node *n);

/* Along each spatial axis, the `size` positions of x from `start`, with zeros where x has none. */
struct bm_node *bm_crop(struct bm_graph *g, struct bm_node *x, const int64_t *start,
                        const int64_t *size);

#endif
