/* What the lowerings of a qconv to runtime/kernels/dot_tile.h share: the padded image, the packed
 * weights and the result stage. */
#ifndef BM_OPS_INTEGER_DOT_LAYER_H
#define BM_OPS_INTEGER_DOT_LAYER_H

#include "ops/integer/planes.h"
#include "runtime/kernels/dot_tile.h"

enum { BM_STEP_BYTES = 4 };

struct bm_dot_layer {
    const struct bm_node *n;
    struct bm_plan *plan;
    struct bm_plane_axis axis[2]; /* by BM_ROWS and BM_COLUMNS */
    int64_t batch, channels;      /* of the whole input */
    int64_t lanes;                /* 1 in plain C */
    int64_t size[2];              /* of the padded image */
    enum bm_image_form { BM_IMAGE_UNSIGNED, BM_IMAGE_SIGNED, BM_IMAGE_HALVES } form;
    int32_t image_step, row_step, column_step; /* between windows, in bytes */
};

/* False if its words, weights or sums are too wide, or its image too large. It chooses the form
 * that the instruction set multiplies best. */
bool bm_dot_layer_init(struct bm_dot_layer *layer, struct bm_plan *plan, const struct bm_node *n);

struct bm_dot_layer bm_dot_layer_as(struct bm_dot_layer layer, enum bm_image_form form);

/* In the image, in bytes: the size of one element, how far a pixel is from the first, and how far a
 * tap is from its window's corner. */
int64_t bm_image_element(const struct bm_dot_layer *layer);
int64_t bm_image_offset(const struct bm_dot_layer *layer, int64_t row, int64_t column);
int64_t bm_tap_offset(const struct bm_dot_layer *layer, int64_t tap);

/* The image, with `beyond` bytes of padding after its end. It may be the input itself. */
struct bm_ref bm_dot_image(const struct bm_dot_layer *layer, int64_t beyond);

bool bm_is_depthwise(const struct bm_dot_layer *layer);

/* Filters in blocks of `vectors`. Where a kernel's pixel stands for several neighbours, filter f is
 * the layer's f modulo how many it has. */
struct bm_filter_blocks {
    int64_t groups, filters, steps; /* `filters` in each group */
    enum bm_dtype dtype;            /* i8 or i16, or i32 where lanes are put together by shifts */
    struct bm_dot_shape tile;
    void *weights;
};

/* Sets `weights` to zeros. False if there would be too many. */
bool bm_new_filter_blocks(const struct bm_dot_layer *layer, struct bm_filter_blocks *blocks);

/* Where one filter's four bytes for each step are. */
struct bm_filter_slots {
    uint8_t *first;
    int64_t step;
};
struct bm_filter_slots bm_filter_slots(const struct bm_dot_layer *layer,
                                       const struct bm_filter_blocks *blocks, int64_t f);
struct bm_ref bm_block_weights(const struct bm_dot_layer *layer,
                               const struct bm_filter_blocks *blocks);

/* Whether each weight is kept as its size and its sign, which vi_dot_bytes() describes. */
bool bm_spreads_weights(const struct bm_dot_layer *layer, const struct bm_filter_blocks *blocks);

/* Reorders the steps of such blocks, whose `offsets` are given, so that those which
 * vi_dot_two_steps() can take come first. For each block, the result has how many steps are in
 * pairs, and then its offsets. */
struct bm_ref bm_pair_steps(const struct bm_dot_layer *layer, const struct bm_filter_blocks *blocks,
                            const int32_t *offsets);

struct bm_stage_params bm_stage_params(struct bm_ctx *ctx, const struct bm_node *n);
struct bm_ref bm_block_stage(const struct bm_dot_layer *layer,
                             const struct bm_filter_blocks *blocks, enum bm_scaling scaling);

/* The `share` of a call that does the whole layer. */
struct bm_ref bm_dot_share(const struct bm_dot_layer *layer);

/* Each lowers the layer, or records nothing and returns false. */
bool bm_lower_qconv_runs(const struct bm_dot_layer *layer);
bool bm_lower_qconv_depthwise(const struct bm_dot_layer *layer);
bool bm_lower_qconv_winograd(const struct bm_dot_layer *layer);

#endif
