/* Lowering to the product of runtime/kernels/product.h. */
#ifndef BM_OPS_LAYER_PRODUCT_H
#define BM_OPS_LAYER_PRODUCT_H

#include "ops/lower.h"
#include "runtime/kernels/product.h"

/* A product as its user sees it. Lowering adds the tile, b's panels and the flags. */
struct bm_product {
    struct bm_product_params params; /* b's steps are those of the node `b` */
    int64_t b_column_step;
    int64_t even_run; /* a's rows come in runs of this many, a_row.step apart */
    bool depthwise, accumulates;
    struct bm_ref y, a, bias, residual, band;
    const struct bm_node *b;
    size_t b_skip;   /* bytes before its first column, if it is not constant */
    GArray *offsets; /* int32_t */
};

/* Starts y = a b, on dense matrices. */
struct bm_product bm_product_new(struct bm_plan *plan, int64_t rows, int64_t depth,
                                 int64_t columns);

/* Adds a loop inside the others. */
void bm_nest_add(struct bm_nest_params *nest, int64_t count, struct bm_place steps);

/* Offsets in a grid, in row-major order. */
struct bm_grid {
    int64_t count[4], step[4];
};
int32_t bm_grid_size(const struct bm_grid *grid);
struct bm_walk_params bm_product_walk(struct bm_product *product, const struct bm_grid *grid);

/* Makes each turn add to what y holds, after a call that clears `count` floats of it. */
void bm_product_accumulate(struct bm_plan *plan, struct bm_product *product, int64_t count);

static inline int64_t bm_lanes(const struct bm_isa *isa)
{
    return isa->vector_bytes / (int64_t)sizeof(float);
}

/* Estimated cycles to read a layer's weights once. */
double bm_fetch_cycles(double bytes);

/* Estimated cycles for one turn, with a given tile and with the best. */
double bm_tile_cycles(const struct bm_isa *isa, struct bm_tile tile, int64_t rows, int64_t depth,
                      int64_t columns);
double bm_product_cycles(const struct bm_isa *isa, int64_t rows, int64_t depth, int64_t columns);

/* Packs each distinct matrix of b once, in panels, and points the product's steps at the result. */
struct bm_ref bm_product_pack(struct bm_plan *plan, struct bm_product *product, int64_t width);

void bm_lower_product(struct bm_plan *plan, struct bm_product *product);

void bm_lower_clear(struct bm_plan *plan, struct bm_ref y, int64_t count);

#endif
