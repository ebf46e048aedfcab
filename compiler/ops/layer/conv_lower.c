/* A convolution is a product in which x is read at pixel + tap: two small lists of offsets.
 *
 *     result            rows are pixels, and the sum runs over taps
 *     weight gradient   rows are taps, and the sum runs over pixels
 *     transpose         rows are pixels, and each adds its products to x's place at pixel + tap
 *
 * The image is taken in equal bands, which keeps the lists short, the operands in the cache, and
 * the copy that padding needs small. */
#include "ops/layer/conv.h"
#include "ops/layer/product.h"

enum {
    THIN_BAND_PIXELS = 1,
    BAND_PIXELS = 64,      /* enough to hide the cost of starting a band */
    LONG_BAND_PIXELS = 256 /* for a sum over pixels, which ends by adding to memory */
};

/* A convolution cut into bands. */
struct banded {
    struct bm_geometry geometry;
    int64_t groups, channels, filters; /* the last two in each group */
    bool depthwise;                    /* then it counts as one group, with one channel */
    int64_t images, lines;             /* of the result, in each band */
    int64_t size[BM_MAX_SPATIAL];      /* of what the offsets point into: a band, or an image */
    bool padded, planar;
};

/* Without a window, all the pixels of all the images make one line. */
static void flatten_pointwise(struct bm_geometry *geometry)
{
    int64_t pixels = geometry->images;
    for (const struct bm_axis *a = geometry->axis; a < geometry->axis + BM_MAX_SPATIAL; a++) {
        if (a->kernel > 1 || a->stride > 1 || a->shifts > 1 || a->before > 0 || a->in != a->out)
            return;
        pixels *= a->in;
    }
    geometry->images = 1;
    for (int i = 0; i < BM_MAX_SPATIAL; i++)
        geometry->axis[i].in = geometry->axis[i].out = i == 0 ? pixels : 1;
}

/* The smallest divisor of `count` that gives enough pixels, and wastes few rows of a tile. */
static int64_t band_count(int64_t count, int64_t pixels_each, int64_t enough)
{
    for (int64_t part = 1; part < count; part++) {
        int64_t pixels = part * pixels_each;
        if (count % part == 0 && pixels >= enough && (pixels % 8 == 0 || pixels >= 3 * enough))
            return part;
    }
    return count;
}

static struct banded cut(struct bm_geometry geometry, int64_t groups, int64_t filters,
                         int64_t enough, bool planar)
{
    if (!planar)
        flatten_pointwise(&geometry);
    const struct bm_axis *axis = geometry.axis;
    struct banded b = {geometry, groups, geometry.channels / groups, filters / groups, .images = 1};
    if (groups > 1 && b.channels == 1 && b.filters == 1) {
        b.depthwise = true;
        b.groups = 1;
        b.filters = filters;
    }
    b.planar = planar;
    b.padded = bm_reads_padding(&geometry);
    b.lines = band_count(axis[0].out, axis[1].out * axis[2].out, enough);
    if (b.lines == axis[0].out && !b.padded)
        b.images = band_count(geometry.images, b.lines * axis[1].out * axis[2].out, enough);
    for (int i = 0; i < BM_MAX_SPATIAL; i++)
        b.size[i] = b.padded ? bm_axis_reach(&axis[i], i ? axis[i].out : b.lines) : axis[i].in;
    return b;
}

static bool copies_all(const struct banded *b)
{
    return b->padded && b->lines == b->geometry.axis[0].out;
}

/* Floats between neighbours along an axis; axis -1 is the images', and the one after the last is
 * the channels'. A band of planes holds a line of each channel in turn. */
static int64_t step_along(const struct banded *b, int axis)
{
    if (axis == BM_MAX_SPATIAL)
        return b->planar ? b->size[2] * (b->padded ? 1 : b->size[0]) : 1;
    if (b->planar && axis >= 0)
        return axis > 0 ? 1 : b->size[2] * (b->padded ? b->channels : 1);
    int64_t step = b->geometry.channels;
    for (int i = BM_MAX_SPATIAL - 1; i > axis; i--)
        step *= b->size[i];
    return step;
}

static struct bm_grid pixel_grid(const struct banded *b)
{
    struct bm_grid grid = {{b->images}, {step_along(b, -1)}};
    for (int i = 0; i < BM_MAX_SPATIAL; i++) {
        grid.count[i + 1] = i ? b->geometry.axis[i].out : b->lines;
        grid.step[i + 1] = b->geometry.axis[i].stride * step_along(b, i);
    }
    return grid;
}

static struct bm_grid tap_grid(const struct banded *b)
{
    struct bm_grid grid = {.count[3] = b->channels, .step[3] = step_along(b, BM_MAX_SPATIAL)};
    for (int i = 0; i < BM_MAX_SPATIAL; i++) {
        grid.count[i] = b->geometry.axis[i].kernel;
        grid.step[i] = b->geometry.axis[i].dilation * step_along(b, i);
    }
    return grid;
}

static struct bm_grid shift_grid(const struct banded *b)
{
    struct bm_grid grid = {.count[3] = 1};
    for (int i = 0; i < BM_MAX_SPATIAL; i++) {
        grid.count[i] = b->geometry.axis[i].shifts;
        grid.step[i] = b->geometry.axis[i].shift_step * step_along(b, i);
    }
    return grid;
}

static struct bm_place scaled(struct bm_place unit, int64_t x_step, struct bm_place other,
                              int64_t y_step)
{
    return (struct bm_place){.y = unit.y * x_step + other.y * y_step,
                             .a = unit.a * x_step + other.a * y_step,
                             .b = other.b * y_step};
}

/* Adds the loops over images and bands. `x` and `y` hold a 1 for the operand that is the
 * convolution's input, and the one that is its result. */
static void loop_over_bands(struct bm_product *product, const struct banded *b, struct bm_place x,
                            struct bm_place y)
{
    struct bm_grid pixels = pixel_grid(b);
    int64_t bands = b->geometry.axis[0].out / b->lines;
    int64_t y_step = bm_grid_size(&pixels) * b->groups * b->filters;
    if (b->padded)
        x = (struct bm_place){0}; /* every band is copied to the same place */
    bm_nest_add(&product->params.nest, b->geometry.images / b->images,
                scaled(x, b->images * pixels.step[0], y, bands * y_step));
    bm_nest_add(&product->params.nest, bands, scaled(x, b->lines * pixels.step[1], y, y_step));
}

/* Makes x the product's left operand, through a band if it is padded. */
static void read_image(struct bm_plan *plan, struct bm_product *product, const struct banded *b,
                       const struct bm_node *x)
{
    product->a = bm_ref_of(plan, x);
    product->depthwise = b->depthwise;
    if (!b->padded)
        return;
    const struct bm_axis *axis = b->geometry.axis;
    struct bm_band_params *band = &product->params.band;
    band->turns = (int32_t)b->groups;
    band->bands = (int32_t)(axis[0].out / b->lines);
    band->advance = (int32_t)(b->lines * axis[0].stride);
    for (int i = 0; i < BM_MAX_SPATIAL; i++) {
        int64_t unit = i == BM_MAX_SPATIAL - 1 && !b->planar ? b->geometry.channels : 1;
        band->image[i] = (int32_t)(axis[i].in * unit);
        band->before[i] = (int32_t)(axis[i].before * unit);
        band->size[i] = (int32_t)(b->size[i] * unit);
    }
    if (b->planar)
        band->image[1] = band->size[1] = (int32_t)b->channels;
    band->step[0] = band->image[2] * (b->planar ? 1 : band->image[1]);
    band->step[1] = band->image[2] * (b->planar ? band->image[0] : 1);
    product->band = bm_ref_scratch(plan, (size_t)step_along(b, -1) * sizeof(float));
}

struct bm_ref bm_lower_ending(struct bm_plan *plan, const struct bm_node *n,
                              struct bm_ending_params *ending)
{
    if (n->op == &bm_op_fconv)
        return BM_NO_REF;
    const struct bm_fused_conv *fused = n->attrs;
    ending->has_residual = n->n_in > 3;
    ending->has_min = fused->min > -INFINITY;
    ending->has_max = fused->max < INFINITY;
    ending->min = ending->has_min ? fused->min : 0;
    ending->max = ending->has_max ? fused->max : 0;
    if (!ending->has_residual)
        return BM_NO_REF;
    if (n->in[3] != n->in[0] && n->in[3] != n->in[1] && n->in[3] != n->in[2])
        bm_allow_in_place(plan, n, n->in[3]);
    return bm_ref_of(plan, n->in[3]);
}

/* A constant with each row of `columns` floats written m times. */
static float *repeated(struct bm_ctx *ctx, const struct bm_node *n, int64_t columns, int64_t m)
{
    int64_t count = bm_type_count(&n->type) * m;
    float *result = BM_NEW(ctx, float, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        result[i] = ((const float *)n->data)[i / (columns * m) * columns + i % columns];
    return result;
}

/* How many neighbouring pixels of a depthwise layer with few channels can share a vector. */
static int64_t pixels_a_vector(const struct bm_isa *isa, const struct bm_node *n,
                               const struct banded *b)
{
    const struct bm_axis *last = &b->geometry.axis[BM_MAX_SPATIAL - 1];
    if (!b->depthwise || last->stride > 1 || !n->in[1]->data || !n->in[2]->data)
        return 1;
    int64_t m = MAX(bm_lanes(isa) / b->filters, 1);
    while (last->out % m)
        m--;
    return m;
}

void bm_lower_fconv(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_conv *conv = n->attrs;
    const struct bm_fused_conv *fused = n->attrs;
    struct bm_geometry geometry = bm_geometry_of(&conv->window, &n->in[0]->type, &n->type);
    for (int i = 0; n->op == &bm_op_fconv_fused && i < fused->shifts.n; i++) {
        struct bm_axis *axis = bm_geometry_axis(&geometry, i, fused->shifts.n);
        axis->shifts = fused->shifts.v[i];
        axis->shift_step = fused->shift_step.v[i];
    }
    bool planar = n->op == &bm_op_fconv_fused && fused->planar;
    if (planar && fused->planar_result) {
        bm_lower_planar_conv(plan, n);
        return;
    }
    if (!planar &&
        (bm_lower_row_product(plan, n, &geometry) || bm_lower_depthwise(plan, n, &geometry) ||
         bm_lower_winograd(plan, n, &geometry)))
        return;
    struct banded b = cut(geometry, conv->groups, bm_last_dim(n), BAND_PIXELS, planar);
    /* A depthwise layer does not need wide bands to share its weights, so it never copies a whole
     * large image. Any other layer that does has no further need of its input's memory. */
    if (b.depthwise && copies_all(&b) && n->type.rank > 3 &&
        bm_type_span(&n->type, 1, n->type.rank - 1) > BAND_PIXELS)
        b = cut(geometry, conv->groups, bm_last_dim(n), THIN_BAND_PIXELS, planar);
    if (copies_all(&b) && geometry.images == 1 && n->n_in == 3)
        bm_allow_in_place(plan, n, n->in[0]);
    struct bm_grid pixels = pixel_grid(&b);
    struct bm_grid taps = tap_grid(&b);
    struct bm_grid shifts = shift_grid(&b);

    int64_t m = pixels_a_vector(plan->isa, n, &b);
    pixels.count[3] /= m;
    pixels.step[3] *= m;

    struct bm_product product =
        bm_product_new(plan, bm_grid_size(&pixels), bm_grid_size(&taps), m * b.filters);
    struct bm_product_params *p = &product.params;
    p->a_row = bm_product_walk(&product, &pixels);
    p->a_depth = bm_product_walk(&product, &taps);
    p->a_shift = bm_product_walk(&product, &shifts);
    p->shifts = bm_grid_size(&shifts);
    p->y_row.step = p->b_row_step = (int32_t)(m * bm_last_dim(n));
    product.even_run = pixels.count[3];
    loop_over_bands(&product, &b, (struct bm_place){.a = 1}, (struct bm_place){.y = 1});
    bm_nest_add(
        &p->nest, b.groups,
        (struct bm_place){.y = b.filters, .a = b.channels, .b = b.filters, .bias = b.filters});
    read_image(plan, &product, &b, n->in[0]);
    struct bm_node shared = {.data = m > 1 ? repeated(plan->ctx, n->in[1], b.filters, m) : NULL};
    product.b = m > 1 ? &shared : n->in[1];
    product.bias = m > 1 ? bm_ref_const(plan, BM_F32, (size_t)p->columns,
                                        repeated(plan->ctx, n->in[2], b.filters, m))
                         : bm_ref_of(plan, n->in[2]);
    product.y = bm_ref_of(plan, n);
    product.residual = bm_lower_ending(plan, n, &p->ending);
    bm_lower_product(plan, &product);
}

/* The weight is the left operand here, so vectors run along the pixels. */
void bm_lower_pointwise_fused(struct bm_plan *plan, const struct bm_node *n)
{
    int64_t filters = n->type.dim[1], channels = n->in[0]->type.dim[1], pixels = n->type.dim[2];
    struct bm_product product = bm_product_new(plan, filters, channels, pixels);
    bm_nest_add(&product.params.nest, n->type.dim[0],
                (struct bm_place){.y = filters * pixels, .b = channels * pixels});
    product.params.bias = BM_BIAS_BY_ROW;
    product.a = bm_ref_of(plan, n->in[1]);
    product.b = n->in[0];
    product.bias = bm_ref_of(plan, n->in[2]);
    product.y = bm_ref_of(plan, n);
    product.residual = bm_lower_ending(plan, n, &product.params.ending);
    bm_lower_product(plan, &product);
}

void bm_lower_fconv_weight_grad(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_conv *conv = n->attrs;
    const struct bm_node *dy = n->in[1];
    if (bm_type_count(&dy->type) == 0) {
        bm_lower_clear(plan, bm_ref_of(plan, n), bm_type_count(&n->type));
        return;
    }
    struct banded b = cut(bm_geometry_of(&conv->window, &n->in[0]->type, &dy->type), conv->groups,
                          bm_last_dim(dy), LONG_BAND_PIXELS, false);
    struct bm_grid pixels = pixel_grid(&b);
    struct bm_grid taps = tap_grid(&b);

    struct bm_product product =
        bm_product_new(plan, bm_grid_size(&taps), bm_grid_size(&pixels), b.filters);
    struct bm_product_params *p = &product.params;
    p->a_row = bm_product_walk(&product, &taps);
    p->a_depth = bm_product_walk(&product, &pixels);
    p->y_row.step = p->b_row_step = (int32_t)bm_last_dim(dy);
    product.b = dy;
    product.y = bm_ref_of(plan, n);
    loop_over_bands(&product, &b, (struct bm_place){.a = 1}, (struct bm_place){.b = 1});
    if (p->nest.turns > 1)
        bm_product_accumulate(plan, &product, bm_type_count(&n->type));
    bm_nest_add(&p->nest, b.groups,
                (struct bm_place){.y = b.filters, .a = b.channels, .b = b.filters});
    read_image(plan, &product, &b, n->in[0]);
    bm_lower_product(plan, &product);
}

/* Visits a band's pixels down its columns, so that the rows of a tile seldom overlap in memory. */
static struct bm_grid by_columns(struct bm_grid grid)
{
    return (struct bm_grid){{grid.count[3], grid.count[2], grid.count[1], grid.count[0]},
                            {grid.step[3], grid.step[2], grid.step[1], grid.step[0]}};
}

static struct bm_grid dense_like(struct bm_grid grid, int64_t step)
{
    for (int i = 3; i >= 0; i--) {
        grid.step[i] = step;
        step *= grid.count[i];
    }
    return grid;
}

void bm_lower_fconv_transposed(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_conv *conv = n->attrs;
    const struct bm_node *y = n->in[0];
    int64_t filters = bm_last_dim(y);
    struct banded b = cut(bm_geometry_of(&conv->window, &n->type, &y->type), conv->groups, filters,
                          LONG_BAND_PIXELS, false);
    if (b.depthwise) {
        b.groups = conv->groups;
        b.filters = 1;
    }
    /* Taps that are neighbours in memory make one row of columns; the others are loops. */
    struct bm_grid taps = tap_grid(&b);
    struct bm_grid weights = dense_like(taps, filters);
    int64_t columns = b.channels;
    int loops = BM_MAX_SPATIAL;
    while (loops > 0 && (taps.count[loops - 1] == 1 || taps.step[loops - 1] == columns))
        columns *= taps.count[--loops];

    struct bm_grid pixels = pixel_grid(&b);
    struct bm_grid from = by_columns(dense_like(pixels, filters));
    struct bm_grid to = by_columns(pixels);
    struct bm_product product = bm_product_new(plan, bm_grid_size(&pixels), b.filters, columns);
    struct bm_product_params *p = &product.params;
    p->a_row = bm_product_walk(&product, &from);
    p->y_row = bm_product_walk(&product, &to);
    p->b_row_step = 1;
    product.b_column_step = filters;
    loop_over_bands(&product, &b, (struct bm_place){.y = 1}, (struct bm_place){.a = 1});
    bm_nest_add(&p->nest, b.groups,
                (struct bm_place){.y = b.channels, .a = b.filters, .b = b.filters});
    for (int i = 0; i < loops; i++)
        bm_nest_add(&p->nest, taps.count[i],
                    (struct bm_place){.y = taps.step[i], .b = weights.step[i]});
    product.a = bm_ref_of(plan, y);
    product.b = n->in[1];
    product.y = bm_ref_of(plan, n);
    bm_product_accumulate(plan, &product, bm_type_count(&n->type));
    bm_lower_product(plan, &product);
}
