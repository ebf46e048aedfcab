/* Choosing a product's tile, and packing its right operand: now if that is constant, else at run
 * time, and then only if the tile cannot read it where it lies. */
#include "ops/layer/product.h"

#include "base/whole.h"
#include "runtime/kernels/panels.h"

extern const struct bm_kernel bm_kernel_product_1x4, bm_kernel_product_1x8, bm_kernel_product_4x3,
    bm_kernel_product_5x4, bm_kernel_product_6x2, bm_kernel_product_6x4, bm_kernel_product_8x1,
    bm_kernel_product_8x2, bm_kernel_product_8x3, bm_kernel_depthwise;

enum { MANY_PANELS = 4, NEAR_BYTES = 320 << 10 };

struct tile {
    const struct bm_kernel *kernel;
    int rows, vectors;
    int registers; /* the fewest that hold it */
};

/* Where estimates tie, the first wins. */
static const struct tile tiles[] = {
    {&bm_kernel_product_8x1, 8, 1, 16}, {&bm_kernel_product_6x2, 6, 2, 16},
    {&bm_kernel_product_4x3, 4, 3, 16}, {&bm_kernel_product_8x2, 8, 2, 32},
    {&bm_kernel_product_8x3, 8, 3, 32}, {&bm_kernel_product_6x4, 6, 4, 32},
    {&bm_kernel_product_5x4, 5, 4, 32}, {&bm_kernel_product_1x4, 1, 4, 16},
    {&bm_kernel_product_1x8, 1, 8, 16},
};
static const struct tile depthwise_tile = {&bm_kernel_depthwise, 8, 1, 16};

/* A few stay in the core's own cache from one run to the next. */
double bm_fetch_cycles(double bytes)
{
    return bytes / (bytes <= NEAR_BYTES ? 32 : 16);
}

/* For a core that starts two loads and two multiply-adds a cycle, each of which takes four. It
 * fetches about 32 bytes of b a cycle, and loads cost a little even when they are hidden. */
double bm_tile_cycles(const struct bm_isa *isa, struct bm_tile tile, int64_t rows, int64_t depth,
                      int64_t columns)
{
    double sums = tile.rows * tile.vectors;
    double loads = tile.rows + tile.vectors;
    double fetch = tile.vectors * isa->vector_bytes / 32.0;
    double step = MAX(MAX(sums, loads) / 2, MAX(fetch, 4)) + loads / 16;
    int64_t count =
        bm_ceil_div(rows, tile.rows) * bm_ceil_div(columns, tile.vectors * bm_lanes(isa));
    return (double)count * (step * (double)depth + sums + tile.rows);
}

static int64_t tile_width(const struct bm_isa *isa, const struct tile *tile)
{
    return tile->vectors * bm_lanes(isa);
}

static double tile_cycles(const struct bm_isa *isa, const struct tile *tile, int64_t rows,
                          int64_t depth, int64_t columns)
{
    return bm_tile_cycles(isa, (struct bm_tile){tile->rows, tile->vectors, 0}, rows, depth,
                          columns);
}

static const struct tile *best_tile(const struct bm_isa *isa, int64_t rows, int64_t depth,
                                    int64_t columns)
{
    const struct tile *best = tiles;
    for (const struct tile *tile = tiles; tile < tiles + G_N_ELEMENTS(tiles); tile++)
        if (tile->registers <= isa->registers && tile_cycles(isa, tile, rows, depth, columns) <
                                                     tile_cycles(isa, best, rows, depth, columns))
            best = tile;
    return best;
}

double bm_product_cycles(const struct bm_isa *isa, int64_t rows, int64_t depth, int64_t columns)
{
    return tile_cycles(isa, best_tile(isa, rows, depth, columns), rows, depth, columns);
}

struct bm_product bm_product_new(struct bm_plan *plan, int64_t rows, int64_t depth, int64_t columns)
{
    GArray *offsets = g_array_new(FALSE, FALSE, sizeof(int32_t));
    return (struct bm_product){
        .params = {.nest.turns = 1,
                   .rows = (int32_t)rows,
                   .depth = (int32_t)depth,
                   .columns = (int32_t)columns,
                   .a_row.step = (int32_t)depth,
                   .y_row.step = (int32_t)columns,
                   .a_depth.step = 1,
                   .b_row_step = (int32_t)columns,
                   .shifts = 1},
        .b_column_step = 1,
        .offsets = bm_own(plan->ctx, offsets, (GDestroyNotify)g_array_unref),
    };
}

void bm_nest_add(struct bm_nest_params *nest, int64_t count, struct bm_place steps)
{
    if (count == 1)
        return;
    assert(nest->loops < BM_NEST_LOOPS);
    int loop = nest->loops++;
    nest->turns *= (int32_t)count;
    nest->count[loop] = (int32_t)count;
    nest->y[loop] = (int32_t)steps.y;
    nest->a[loop] = (int32_t)steps.a;
    nest->b[loop] = steps.b;
    nest->bias[loop] = (int32_t)steps.bias;
}

int32_t bm_grid_size(const struct bm_grid *grid)
{
    return (int32_t)(grid->count[0] * grid->count[1] * grid->count[2] * grid->count[3]);
}

static int32_t grid_offset(const struct bm_grid *grid, int64_t i)
{
    int64_t offset = 0;
    for (int axis = 3; axis >= 0; axis--) {
        offset += i % grid->count[axis] * grid->step[axis];
        i /= grid->count[axis];
    }
    return (int32_t)offset;
}

struct bm_walk_params bm_product_walk(struct bm_product *product, const struct bm_grid *grid)
{
    int32_t size = bm_grid_size(grid);
    struct bm_walk_params walk = {.step = size > 1 ? grid_offset(grid, 1) : 0};
    for (int64_t i = 2; i < size && !walk.listed; i++)
        walk.listed = grid_offset(grid, i) != i * walk.step;
    if (walk.listed) {
        walk.list = (int32_t)product->offsets->len;
        for (int64_t i = 0; i < size; i++) {
            int32_t offset = grid_offset(grid, i);
            g_array_append_val(product->offsets, offset);
        }
    }
    return walk;
}

void bm_lower_clear(struct bm_plan *plan, struct bm_ref y, int64_t count)
{
    BM_CALL(plan, clear, &(struct bm_clear_params){(int32_t)count}, y);
}

void bm_product_accumulate(struct bm_plan *plan, struct bm_product *product, int64_t count)
{
    bm_lower_clear(plan, product->y, count);
    product->residual = product->y;
    product->accumulates = true;
}

struct bm_ref bm_product_pack(struct bm_plan *plan, struct bm_product *product, int64_t width)
{
    struct bm_product_params *p = &product->params;
    struct bm_panels_params panels = {
        {.turns = 1},  p->depth, p->columns, p->b_row_step, (int32_t)product->b_column_step,
        (int32_t)width};
    for (int loop = 0; loop < p->nest.loops; loop++)
        if (p->nest.b[loop])
            bm_nest_add(&panels.nest, p->nest.count[loop], (struct bm_place){.b = p->nest.b[loop]});

    p->b_row_step = (int32_t)width;
    p->b_panel_step = width * p->depth;
    int64_t count = bm_ceil_div(p->columns, width) * width * p->depth;
    for (int loop = p->nest.loops - 1; loop >= 0; loop--) {
        if (p->nest.b[loop]) {
            p->nest.b[loop] = count;
            count *= p->nest.count[loop];
        }
    }
    if (product->b->data) {
        float *packed = BM_NEW(plan->ctx, float, (size_t)count);
        bm_k_panels(&panels, packed, product->b->data);
        return bm_ref_const(plan, BM_F32, (size_t)count, packed);
    }
    struct bm_ref packed = bm_ref_scratch(plan, (size_t)count * sizeof(float));
    BM_CALL(plan, panels, &panels, packed, bm_ref_at(bm_ref_of(plan, product->b), product->b_skip));
    return packed;
}

static bool has_dense_rows(const struct bm_product *product)
{
    return !product->b->data && product->b_column_step == 1;
}

static void lower_tiles(struct bm_plan *plan, struct bm_product *product, const struct tile *tile)
{
    struct bm_product_params *p = &product->params;
    int64_t width = tile_width(plan->isa, tile);
    int64_t even_run = p->a_row.listed ? product->even_run : p->rows;
    p->even_rows = even_run > 0 && even_run % tile->rows == 0;
    if (product->bias.block && !p->bias)
        p->bias = BM_BIAS_BY_COLUMN;
    p->ending.has_residual = product->residual.block != NULL;
    p->b_panel_step = width;

    bool in_place = has_dense_rows(product) && p->columns % width == 0;
    struct bm_ref b = in_place ? bm_ref_at(bm_ref_of(plan, product->b), product->b_skip)
                               : bm_product_pack(plan, product, width);
    const GArray *list = product->offsets;
    struct bm_ref offsets =
        list->len ? bm_ref_const(plan, BM_I32, list->len, list->data) : BM_NO_REF;
    double cycles = tile_cycles(plan->isa, tile, p->rows, p->depth, p->columns);
    struct bm_ref share = product->accumulates || (p->nest.turns == 1 && p->columns <= width)
                              ? BM_NO_REF
                              : bm_ref_share(plan, cycles * p->nest.turns * p->shifts);
    struct bm_ref args[] = {product->y,        product->a,    b,       product->bias,
                            product->residual, product->band, offsets, share};
    bm_record_call(plan, tile->kernel, p, sizeof *p, args, G_N_ELEMENTS(args));
}

static void skip_columns(struct bm_product *product, int32_t count)
{
    size_t bytes = (size_t)count * sizeof(float);
    struct bm_ref *refs[] = {&product->y, &product->residual, &product->bias};
    for (size_t i = 0; i < G_N_ELEMENTS(refs) - (product->params.bias == BM_BIAS_BY_ROW); i++)
        *refs[i] = bm_ref_at(*refs[i], refs[i]->block ? bytes : 0);
    product->b_skip += bytes;
    product->params.columns -= count;
}

/* A wide b that changes is not worth packing for the sake of its last few columns, so those make a
 * product of their own. */
void bm_lower_product(struct bm_plan *plan, struct bm_product *product)
{
    struct bm_product_params *p = &product->params;
    const struct tile *tile =
        product->depthwise ? &depthwise_tile : best_tile(plan->isa, p->rows, p->depth, p->columns);
    int32_t width = (int32_t)tile_width(plan->isa, tile), whole = p->columns / width * width;
    if (has_dense_rows(product) && !product->depthwise && whole >= MANY_PANELS * width &&
        whole < p->columns) {
        struct bm_product most = *product;
        most.params.columns = whole;
        lower_tiles(plan, &most, tile);
        skip_columns(product, whole);
        tile = best_tile(plan->isa, p->rows, p->depth, p->columns);
    }
    lower_tiles(plan, product, tile);
}
