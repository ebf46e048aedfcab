/* Lowering qconv to the vector kernel: its list of steps, and the form of its tiles.
 *
 * Where there are too few filters to fill a vector, some neighbouring pixels count as one, with a
 * wider window and as many times the filters. Their results lie together in any case. */
#include "runtime/kernels/qconv_vector.h"

#include "ops/integer/dot_layer.h"

/* A vector of results costs about as much as this many steps. */
enum { RESULT_STEPS = 4 };

/* Fewer sums than this wait for one another. */
enum { BUSY_SUMS = 8 };

/* Short filters have few small weights, and a second loop costs more than it saves. */
enum { FEWEST_PAIRED_STEPS = 16 };

struct tiling {
    struct bm_qconv_vector_params p;
    int64_t neighbours;
    int32_t *offsets; /* of each step */
    double cost;
};

/* Where a neuron's input is, in bytes from its window's corner. They come in order of address. */
static int32_t *input_offsets(const struct bm_dot_layer *layer, int64_t groups)
{
    int64_t channels = layer->channels / groups;
    int64_t fan_in = bm_fan_in(layer->n);
    int32_t *offsets = BM_NEW(layer->plan->ctx, int32_t, (size_t)fan_in);
    for (int64_t i = 0; i < fan_in; i++)
        offsets[i] =
            (int32_t)(bm_tap_offset(layer, i / channels) + i % channels * bm_image_element(layer));
    return offsets;
}

static int ascending(const void *a, const void *b)
{
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

/* Each step takes all the inputs that it covers. The last stays within the window if it can. */
static void find_steps(const struct bm_dot_layer *layer, const int32_t *inputs, struct tiling *t)
{
    int64_t fan_in = bm_fan_in(layer->n);
    int64_t count = t->neighbours * fan_in;
    int32_t *all = t->offsets = BM_NEW(layer->plan->ctx, int32_t, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        all[i] = (int32_t)(inputs[i % fan_in] + i / fan_in * (t->p.column_step / t->neighbours));
    if (t->neighbours > 1)
        qsort(all, (size_t)count, sizeof *all, ascending);
    int32_t last = MAX(all[count - 1] + (int32_t)bm_image_element(layer) - BM_STEP_BYTES, 0);
    for (int64_t i = 0; i < count; i++)
        if (i == 0 || all[i] >= all[t->p.steps - 1] + BM_STEP_BYTES)
            all[t->p.steps++] = MIN(all[i], last);
}

static double tile_cost(int pixels, int vectors, int32_t steps)
{
    int sums = pixels * vectors;
    return (MAX(sums, BUSY_SUMS) + (pixels + vectors) / 4.0) * steps + sums * RESULT_STEPS;
}

static void choose_tile(const struct bm_dot_layer *layer, struct tiling *t)
{
    int registers = layer->plan->isa->registers;
    int64_t pixels = (int64_t)t->p.batch * t->p.rows * t->p.columns;
    int64_t vectors = bm_ceil_div(t->p.filters, layer->lanes);
    t->cost = INFINITY;
    for (enum bm_dot_form form = BM_DOT_NARROW; form <= BM_DOT_ONE_VECTOR; form++) {
        struct bm_dot_shape shape = bm_shape_of_form(form, registers, 0);
        int last = shape.vectors - bm_ends_in_thin_block(shape, vectors);
        int64_t others = bm_ceil_div(vectors, shape.vectors) - 1;
        double cost = (double)bm_ceil_div(pixels, shape.pixels) *
                      ((double)others * tile_cost(shape.pixels, shape.vectors, t->p.steps) +
                       tile_cost(shape.pixels, last, t->p.steps));
        if (cost < t->cost &&
            (registers > 16 || (form != BM_DOT_TRIPLE && form != BM_DOT_WIDEST))) {
            t->cost = cost;
            t->p.form = form;
        }
    }
}

static struct tiling plain_tiling(const struct bm_dot_layer *layer)
{
    int64_t groups = ((const struct bm_conv *)layer->n->attrs)->groups;
    struct bm_qconv_vector_params p = {
        .as_bytes = layer->form != BM_IMAGE_HALVES,
        .batch = (int32_t)layer->batch,
        .rows = (int32_t)layer->axis[BM_ROWS].out,
        .columns = (int32_t)layer->axis[BM_COLUMNS].out,
        .image_step = layer->image_step,
        .row_step = layer->row_step,
        .column_step = layer->column_step,
        .groups = (int32_t)groups,
        .group_step = (int32_t)(layer->channels / groups * bm_image_element(layer)),
        .filters = (int32_t)(bm_last_dim(layer->n) / groups),
    };
    if (p.row_step == (int64_t)p.columns * p.column_step &&
        p.image_step == (int64_t)p.rows * p.row_step) {
        p.columns *= p.batch * p.rows;
        p.batch = p.rows = 1;
    }
    return (struct tiling){p, .neighbours = 1};
}

static struct tiling best_tiling(const struct bm_dot_layer *layer, const int32_t *inputs)
{
    const struct tiling plain = plain_tiling(layer);
    int64_t most = plain.p.groups == 1 && plain.p.filters < layer->lanes
                       ? 2 * layer->lanes / plain.p.filters
                       : 1;
    struct tiling best = {.cost = INFINITY};
    for (int32_t k = 1; k <= most; k++) {
        if (plain.p.columns % k)
            continue;
        struct tiling t = plain;
        t.neighbours = k;
        t.p.columns /= k;
        t.p.column_step *= k;
        t.p.filters *= k;
        find_steps(layer, inputs, &t);
        choose_tile(layer, &t);
        best = t.cost < best.cost ? t : best;
    }
    return best;
}

static void pack_weights(const struct bm_dot_layer *layer, const struct tiling *t,
                         const int32_t *inputs, const struct bm_filter_blocks *blocks)
{
    int64_t filters = bm_last_dim(layer->n);
    int64_t fan_in = bm_fan_in(layer->n);
    for (int64_t f = 0; f < t->neighbours * filters; f++) {
        struct bm_filter_slots slots = bm_filter_slots(layer, blocks, f);
        int64_t corner = f / filters * (t->p.column_step / t->neighbours);
        for (int64_t i = 0, step = 0, own = f % filters; i < fan_in; i++) {
            while (corner + inputs[i] >= t->offsets[step] + BM_STEP_BYTES)
                step++;
            bm_store_int(slots.first + step * slots.step + (corner + inputs[i] - t->offsets[step]),
                         blocks->dtype, 0, bm_qconv_weight(layer->n, i, own));
        }
    }
}

static bool lower_tiles(const struct bm_dot_layer *layer)
{
    struct bm_plan *plan = layer->plan;
    const int32_t *inputs = input_offsets(layer, ((const struct bm_conv *)layer->n->attrs)->groups);
    struct tiling t = best_tiling(layer, inputs);
    struct bm_filter_blocks blocks = {
        t.p.groups, t.p.filters, t.p.steps, t.p.as_bytes ? BM_I8 : BM_I16,
        .tile = bm_shape_of_form(t.p.form, plan->isa->registers, t.p.as_bytes)};
    if (!bm_new_filter_blocks(layer, &blocks))
        return false;
    pack_weights(layer, &t, inputs, &blocks);
    t.p.has_pairs = bm_spreads_weights(layer, &blocks) && t.p.steps >= FEWEST_PAIRED_STEPS;
    struct bm_ref offsets = t.p.has_pairs
                                ? bm_pair_steps(layer, &blocks, t.offsets)
                                : bm_ref_const(plan, BM_I32, (size_t)t.p.steps, t.offsets);
    t.p.stage = bm_stage_params(plan->ctx, layer->n);
    struct bm_ref image = bm_dot_image(layer, t.p.steps > 1 ? 0 : BM_STEP_BYTES);
    BM_CALL(plan, qconv_vector, &t.p, bm_ref_of(plan, layer->n), image, offsets,
            bm_block_weights(layer, &blocks), bm_block_stage(layer, &blocks, t.p.stage.scaling),
            plan->overflow, bm_dot_share(layer));
    return true;
}

bool bm_lower_qconv_vector(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_dot_layer layer;
    if (!bm_dot_layer_init(&layer, plan, n))
        return false;
    if (plan->isa->id == BM_ISA_PORTABLE)
        return bm_lower_qconv_runs(&layer);
    if (bm_is_depthwise(&layer))
        return bm_lower_qconv_depthwise(&layer);
    return bm_lower_qconv_winograd(&layer) || lower_tiles(&layer);
}
