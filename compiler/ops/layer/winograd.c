/* Lowering a convolution with constant weights to runtime/kernels/winograd.h, on the blocks and
 * tile that should take least time. Its weights take up to four times the room, or more for a
 * larger window, so portable C, which may be meant for a small device, never uses it. */
#include "runtime/kernels/winograd.h"

#include "base/whole.h"
#include "ops/layer/conv.h"
#include "ops/layer/product.h"

enum {
    FEWEST_CHANNELS = 4,
    LONGEST_STRIDE = 4,
    MOST_PIECES = 8,
    CACHED_BYTES = 512 << 10, /* weights that stay near the core from one batch to the next */
    LARGE_BATCH = 32,         /* blocks, for weights that do not */
    MOST_WEIGHTS = 1 << 24,
    QUANTISED_BITS = 9,
};

/* It must win by this much, since it is less exact. */
static const double required_gain = 1.15;

/* False if the axis cannot be taken on that many points, with its window in that many pieces. */
static bool cut_axis(struct bm_winograd_axis_params *p, const struct bm_axis *axis, int points,
                     int pieces)
{
    bool pooled = axis->shifts == 2 && axis->shift_step == 1 && axis->dilation == 1 &&
                  (axis->stride == 2 || axis->out == 1);
    int64_t stride = pooled ? 1 : axis->stride, phases = stride * pieces;
    int64_t taps = bm_ceil_div(axis->kernel, phases);
    int64_t outputs = points - taps + 1;
    if ((!pooled && axis->shifts > 1) || stride > (axis->dilation > 1 ? 1 : LONGEST_STRIDE))
        return false;
    /* Eight points round three times worse than six, which is too much for what a short window
     * gains. */
    if ((taps == 1) != (points == 1) || (pieces > 1 && taps < 3) || outputs < MIN(points, 2) ||
        (points == 8 && taps < 4) || (pooled && outputs % 2))
        return false;
    int64_t out = axis->out << pooled, span = outputs * axis->dilation;
    *p = (struct bm_winograd_axis_params){
        .in = (int32_t)axis->in,
        .out = (int32_t)out,
        .before = (int32_t)axis->before,
        .dilation = (int32_t)axis->dilation,
        .stride = (int32_t)stride,
        .phases = (int32_t)phases,
        .points = points,
        .outputs = (int32_t)outputs,
        .blocks = (int32_t)(out / span * axis->dilation + MIN(out % span, axis->dilation)),
        .pooled = pooled};
    return true;
}

static int64_t blocks_of(const struct bm_winograd_params *p)
{
    return (int64_t)p->images * p->down.blocks * p->across.blocks;
}

static double weight_count(const struct bm_winograd_params *p, int64_t lanes)
{
    return (double)p->down.points * p->across.points * p->groups * (double)bm_winograd_depth(p) *
           (double)bm_round_up(p->filters, p->vectors * lanes);
}

/* Sets the sizes that follow from the tile. */
static void take_tile(struct bm_winograd_params *p, struct bm_tile tile, int64_t lanes)
{
    p->rows = tile.rows;
    p->vectors = tile.vectors;
    int64_t inputs =
        bm_winograd_depth(p) - p->channels + bm_round_up((int64_t)p->groups * p->channels, lanes);
    int64_t results =
        (int64_t)(p->groups - 1) * p->filters + bm_round_up(p->filters, p->vectors * lanes);
    p->pitch = (int32_t)bm_round_up(MAX(inputs, results), lanes);
    int64_t blocks = blocks_of(p), batches = bm_ceil_div(blocks, LARGE_BATCH);
    bool cached = weight_count(p, lanes) * sizeof(float) <= CACHED_BYTES;
    p->batch = cached ? p->rows : (int32_t)bm_round_up(bm_ceil_div(blocks, batches), p->rows);
}

/* On the core that bm_tile_cycles() assumes. */
static double cycles_of(const struct bm_isa *isa, const struct bm_winograd_params *p)
{
    int64_t lanes = bm_lanes(isa), blocks = bm_round_up(blocks_of(p), p->rows);
    double points = p->down.points * p->across.points;
    double products = points * p->groups *
                      bm_tile_cycles(isa, (struct bm_tile){p->rows, p->vectors, 0}, blocks,
                                     bm_winograd_depth(p), p->filters);
    double bytes = weight_count(p, lanes) * sizeof(float);
    double fetching = bm_fetch_cycles(bytes) * ceil((double)blocks / p->batch);
    double vectors = (double)(bm_round_up((int64_t)p->groups * p->channels, lanes) *
                                  p->down.phases * p->across.phases +
                              bm_round_up((int64_t)p->groups * p->filters, lanes)) /
                     (double)lanes;
    double transforms = vectors * points * (p->down.points + p->across.points + 2) / 5;
    return MAX(products, fetching) + (double)blocks * (transforms + 30);
}

/* Tries every tile of the kernel's with p's blocks, and keeps any that beats `least` cycles. */
static void try_tiles(const struct bm_isa *isa, struct bm_winograd_params p,
                      struct bm_winograd_params *best, double *least)
{
    bool roomy = isa->registers > 16;
    const struct bm_tile tiles[] = {
        {8, 1, 0}, {4, 2, 0}, {roomy ? 8 : 6, 2, 0}, {4, 3, 0}, {4, roomy ? 4 : 3, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(tiles); i++) {
        take_tile(&p, tiles[i], bm_lanes(isa));
        if (weight_count(&p, bm_lanes(isa)) <= MOST_WEIGHTS && cycles_of(isa, &p) < *least) {
            *least = cycles_of(isa, &p);
            *best = p;
        }
    }
}

static double point_at(int points, int i)
{
    return i == 0 ? 0 : bm_toom_point(points, (i - 1) / 2) * (i % 2 ? 1.0 : -1.0);
}

/* What a tap gives to point i: its term of the filter's polynomial there, over the point's
 * distances from the other finite ones. */
static double tap_share(int points, int i, int tap, int taps)
{
    if (i == points - 1)
        return tap == taps - 1;
    double share = pow(point_at(points, i), tap);
    for (int other = 0; other < points - 1; other++)
        share /= other == i ? 1 : point_at(points, i) - point_at(points, other);
    return share;
}

/* The same for any tap of the whole window, which meets only one phase. */
static double phase_share(const struct bm_winograd_axis_params *axis, int i, int phase, int tap)
{
    int taps = axis->points - axis->outputs + 1;
    int turn = tap / axis->stride;
    bool meets = turn / taps * axis->stride + tap % axis->stride == phase;
    return meets ? tap_share(axis->points, i, turn % taps, taps) : 0;
}

/* From [taps down][taps across][count] to [points down][points across][phases][count]. */
static const float *transformed(struct bm_ctx *ctx, const struct bm_winograd_params *p,
                                const struct bm_node *n, int64_t count)
{
    const struct bm_ints *kernel = &((const struct bm_window *)n->attrs)->kernel;
    int taps = (int)bm_ints_product(*kernel), width = (int)kernel->v[kernel->n - 1];
    int phases = p->down.phases * p->across.phases;
    int matrices = p->down.points * p->across.points * phases;
    float *result = BM_NEW(ctx, float, (size_t)matrices *(size_t)count);
    g_autofree double *sums = g_new(double, (size_t)count);
    for (int m = 0; m < matrices; m++) {
        int point = m / phases, phase = m % phases;
        memset(sums, 0, (size_t)count * sizeof *sums);
        for (int tap = 0; tap < taps; tap++) {
            const float *weight = (const float *)n->in[1]->data + tap * count;
            double share = phase_share(&p->down, point / p->across.points, phase / p->across.phases,
                                       tap / width) *
                           phase_share(&p->across, point % p->across.points,
                                       phase % p->across.phases, tap % width);
            for (int64_t i = 0; share != 0 && i < count; i++)
                sums[i] += share * weight[i];
        }
        for (int64_t i = 0; i < count; i++)
            result[m * count + i] = (float)sums[i];
    }
    return result;
}

static void lower(struct bm_plan *plan, const struct bm_node *n, struct bm_winograd_params *p)
{
    int64_t filters = bm_last_dim(n), count = bm_winograd_depth(p) * filters;
    struct bm_product product = bm_product_new(plan, p->rows, bm_winograd_depth(p), p->filters);
    product.params.b_row_step = (int32_t)filters;
    product.b = &(struct bm_node){.data = transformed(plan->ctx, p, n, p->channels * filters)};
    bm_nest_add(&product.params.nest, (int64_t)p->down.points * p->across.points,
                (struct bm_place){.b = count});
    bm_nest_add(&product.params.nest, p->groups, (struct bm_place){.b = p->filters});
    struct bm_ref weights = bm_product_pack(plan, &product, p->vectors * bm_lanes(plan->isa));
    struct bm_ref residual = bm_lower_ending(plan, n, &p->ending);
    struct bm_ref slots =
        bm_ref_scratch(plan, (size_t)(p->batch * bm_block_floats(p)) * sizeof(float));
    BM_CALL(plan, winograd, p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]), weights,
            bm_ref_of(plan, n->in[2]), residual, slots,
            blocks_of(p) > p->rows ? bm_ref_share(plan, cycles_of(plan->isa, p)) : BM_NO_REF);
}

static double direct_cycles(const struct bm_isa *isa, const struct bm_node *n,
                            const struct bm_geometry *geometry, int64_t groups)
{
    int64_t pixels = bm_type_span(&n->type, 0, n->type.rank - 1);
    double shifts = (double)(geometry->axis[0].shifts * geometry->axis[2].shifts);
    return MAX(shifts * (double)groups *
                   bm_product_cycles(isa, pixels, bm_fan_in(n), bm_last_dim(n) / groups),
               bm_fetch_cycles((double)bm_type_bytes(&n->in[1]->type)));
}

/* Whether the weights are small whole numbers, times one power of two. On inputs of that kind their
 * sums are exact, and a model may round them or take their signs. */
static bool is_quantised(const struct bm_node *weight)
{
    const float *values = weight->data;
    int64_t count = bm_type_count(&weight->type);
    float largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = MAX(largest, fabsf(values[i]));
    int exponent = 0;
    (void)frexpf(largest, &exponent);
    for (int64_t i = 0; i < count; i++) {
        double steps = ldexp(values[i], QUANTISED_BITS - exponent);
        if (steps != rint(steps))
            return false;
    }
    return true;
}

/* Every way to cut an axis, on up to `most` points. */
static GArray *cuts_of(const struct bm_axis *axis, int most)
{
    GArray *cuts = g_array_new(FALSE, FALSE, sizeof(struct bm_winograd_axis_params));
    struct bm_winograd_axis_params cut;
    for (int pieces = 1; pieces <= MOST_PIECES; pieces++)
        for (int points = 1; points <= most; points = MAX(points + 2, 4))
            if (cut_axis(&cut, axis, points, pieces))
                g_array_append_val(cuts, cut);
    return cuts;
}

bool bm_lower_winograd(struct bm_plan *plan, const struct bm_node *n,
                       const struct bm_geometry *geometry)
{
    int64_t groups = ((const struct bm_conv *)n->attrs)->groups;
    const struct bm_axis *axes[2];
    struct bm_winograd_params best = {0};
    struct bm_winograd_params p = {.images = (int32_t)geometry->images,
                                   .groups = (int32_t)groups,
                                   .channels = (int32_t)(geometry->channels / groups),
                                   .filters = (int32_t)(bm_last_dim(n) / groups)};
    if (plan->isa->id == BM_ISA_PORTABLE || !n->in[1]->data ||
        !bm_plane_axes(geometry, n->type.rank - 2, axes) || p.channels < FEWEST_CHANNELS ||
        bm_fan_in(n) == p.channels)
        return false;
    double least = direct_cycles(plan->isa, n, geometry, groups) / required_gain;
    /* Up to four points, the transforms only add and halve, so exact sums stay exact. */
    int most = is_quantised(n->in[1]) ? 4 : BM_MOST_POINTS;
    g_autoptr(GArray) down = cuts_of(axes[0], most);
    g_autoptr(GArray) across = cuts_of(axes[1], most);
    for (guint i = 0; i < down->len * across->len; i++) {
        p.down = g_array_index(down, struct bm_winograd_axis_params, i / across->len);
        p.across = g_array_index(across, struct bm_winograd_axis_params, i % across->len);
        if (groups == 1 || bm_winograd_depth(&p) == p.channels)
            try_tiles(plan->isa, p, &best, &least);
    }
    if (best.rows)
        lower(plan, n, &best);
    return best.rows > 0;
}
