/* Lowering qconv to Winograd's method, where it is exact and saves work: cutting the window into
 * pieces, and transforming their weights. */
#include "runtime/kernels/qconv_winograd.h"

#include "ops/integer/dot_layer.h"

enum { PIECE_TAPS = 3 };

/* The cost of a point, in steps of one vector: taking a vector of channels to it, and bringing a
 * vector of filters back. */
enum { INPUT_STEPS = 2, OUTPUT_STEPS = 3 };

/* Twice the usual transform, with the signs that the kernel's points have. */
static const int64_t doubled[BM_PATCH_POINTS][PIECE_TAPS] = {
    {2, 0, 0}, {1, 1, 1}, {-1, 1, -1}, {0, 0, 2}};

/* How one axis is cut. */
struct cut {
    bool is_transformed;
    int64_t points, results, taps; /* of one patch and piece */
    int64_t pieces, *first_tap;
};

static struct cut cut_axis(struct bm_ctx *ctx, const struct bm_plane_axis *a, bool is_transformed)
{
    struct cut cut = {false, 1, 1, 1, 0, BM_NEW(ctx, int64_t, (size_t)a->kernel)};
    if (is_transformed)
        cut = (struct cut){true, BM_PATCH_POINTS, 2, PIECE_TAPS, 0, cut.first_tap};
    for (int64_t tap = 0; tap < a->kernel; tap++)
        if (tap / a->stride % cut.taps == 0)
            cut.first_tap[cut.pieces++] = tap;
    return cut;
}

struct pieces {
    const struct bm_dot_layer *layer;
    struct cut cut[2];
    int64_t count, points, piece_steps;
};

static struct pieces cut_window(const struct bm_dot_layer *layer, bool both_axes)
{
    struct bm_ctx *ctx = layer->plan->ctx;
    struct pieces w = {layer, .cut = {cut_axis(ctx, &layer->axis[BM_ROWS], both_axes),
                                      cut_axis(ctx, &layer->axis[BM_COLUMNS], true)}};
    w.count = w.cut[BM_ROWS].pieces * w.cut[BM_COLUMNS].pieces;
    w.points = w.cut[BM_ROWS].points * w.cut[BM_COLUMNS].points;
    w.piece_steps = bm_ceil_div(layer->channels, 2);
    return w;
}

/* Its cost over that of the plain kernel. */
static double relative_cost(const struct pieces *w)
{
    const struct bm_dot_layer *layer = w->layer;
    const struct bm_plane_axis *rows = &layer->axis[BM_ROWS];
    const struct bm_plane_axis *columns = &layer->axis[BM_COLUMNS];
    if (rows->out < w->cut[BM_ROWS].results || columns->out < 2)
        return INFINITY;
    int64_t vectors = bm_ceil_div(bm_last_dim(layer->n), layer->lanes);
    int64_t patches = layer->batch * bm_ceil_div(rows->out, w->cut[BM_ROWS].results) *
                      bm_ceil_div(columns->out, 2);
    int64_t point =
        bm_round_up(vectors, BM_PATCH_VECTORS) * (w->count * w->piece_steps + OUTPUT_STEPS) +
        w->count * bm_ceil_div(w->piece_steps, layer->lanes) * INPUT_STEPS;
    double plain = (double)(layer->batch * rows->out * columns->out * vectors) *
                   (double)bm_fan_in(layer->n) / 2;
    return (double)(bm_round_up(patches, BM_DOT_PATCHES) * w->points) * (double)point / plain;
}

/* Points are sums of up to four inputs or nine weights, and results come out four times too large.
 */
static bool is_exact(const struct bm_dot_layer *layer)
{
    const struct bm_node *n = layer->n;
    const struct bm_interval *sums = bm_layer_sums(layer->plan->ctx, n);
    const int64_t *bias = n->in[BM_QCONV_BIAS]->data;
    for (int64_t f = 0; f < bm_last_dim(n); f++)
        if (4 * MAX(sums[f].max - bias[f], bias[f] - sums[f].min) > INT32_MAX)
            return false;
    return n->in[BM_QCONV_WEIGHT]->type.dtype == BM_I8 &&
           4 * bm_interval_size(bm_centred_range(&n->in[0]->type.word)) <= INT16_MAX;
}

/* One channel of one piece of a filter, at every point. */
static void transform(const struct pieces *w, int64_t piece, int64_t channel, int64_t f,
                      int64_t *points)
{
    const struct bm_plane_axis *rows = &w->layer->axis[BM_ROWS];
    const struct bm_plane_axis *columns = &w->layer->axis[BM_COLUMNS];
    const struct cut *down = &w->cut[BM_ROWS];
    const struct cut *across = &w->cut[BM_COLUMNS];
    int64_t row = down->first_tap[piece / across->pieces];
    assert(!down->is_transformed || down->taps <= PIECE_TAPS);
    for (int64_t i = 0; i < down->taps && row < rows->kernel; i++, row += rows->stride) {
        int64_t column = across->first_tap[piece % across->pieces];
        for (int64_t j = 0; j < PIECE_TAPS && column < columns->kernel;
             j++, column += columns->stride) {
            int64_t weight = bm_qconv_weight(
                w->layer->n, (row * columns->kernel + column) * w->layer->channels + channel, f);
            for (int64_t k = 0; k < w->points; k++)
                points[k] += weight * doubled[k % BM_PATCH_POINTS][j] *
                             (down->is_transformed ? doubled[k / BM_PATCH_POINTS][i] : 1);
        }
    }
}

static void pack_weights(const struct pieces *w, const struct bm_filter_blocks *blocks)
{
    for (int64_t f = 0; f < blocks->filters; f++) {
        struct bm_filter_slots slots = bm_filter_slots(w->layer, blocks, f);
        for (int64_t piece = 0; piece < w->count; piece++) {
            for (int64_t c = 0; c < w->layer->channels; c++) {
                int64_t points[BM_PATCH_POINTS * BM_PATCH_POINTS] = {0};
                transform(w, piece, c, f, points);
                for (int64_t k = 0; k < w->points; k++) {
                    int64_t step = (k * w->count + piece) * w->piece_steps + c / 2;
                    bm_store_int(slots.first + step * slots.step, BM_I16, c % 2, points[k]);
                }
            }
        }
    }
}

static struct bm_ref piece_offsets(const struct pieces *w)
{
    const struct cut *across = &w->cut[BM_COLUMNS];
    int32_t *offsets = BM_NEW(w->layer->plan->ctx, int32_t, (size_t)w->count);
    for (int64_t i = 0; i < w->count; i++)
        offsets[i] =
            (int32_t)bm_image_offset(w->layer, w->cut[BM_ROWS].first_tap[i / across->pieces],
                                     across->first_tap[i % across->pieces]);
    return bm_ref_const(w->layer->plan, BM_I32, (size_t)w->count, offsets);
}

static bool lower_pieces(const struct pieces *w, struct bm_stage_params stage)
{
    const struct bm_dot_layer *layer = w->layer;
    struct bm_plan *plan = layer->plan;
    int64_t vector = plan->isa->vector_bytes;
    struct bm_filter_blocks blocks = {1, bm_last_dim(layer->n),
                                      w->points * w->count * w->piece_steps, BM_I16,
                                      .tile = {BM_DOT_PATCHES, BM_PATCH_VECTORS, 0, 0}};
    if (!bm_new_filter_blocks(layer, &blocks))
        return false;
    pack_weights(w, &blocks);
    int64_t piece_bytes = w->piece_steps * BM_STEP_BYTES;
    struct bm_qconv_winograd_params p = {
        .both_axes = w->cut[BM_ROWS].is_transformed,
        .batch = (int32_t)layer->batch,
        .rows = (int32_t)layer->axis[BM_ROWS].out,
        .columns = (int32_t)layer->axis[BM_COLUMNS].out,
        .filters = (int32_t)blocks.filters,
        .image_step = layer->image_step,
        .row_step = layer->row_step,
        .column_step = layer->column_step,
        .pieces = (int32_t)w->count,
        .channel_bytes = (int32_t)piece_bytes,
        .patch_bytes = (int32_t)bm_round_up(
            (w->count - 1) * piece_bytes + bm_round_up(piece_bytes, vector), vector),
        .stage = stage,
    };
    /* A short piece reads two taps past the window, with weights of 0. */
    struct bm_ref image = bm_dot_image(layer, 2 * ((int64_t)p.row_step + p.column_step) + vector);
    size_t sums = (size_t)w->points * BM_DOT_PATCHES;
    BM_CALL(plan, qconv_winograd, &p, bm_ref_of(plan, layer->n), image, piece_offsets(w),
            bm_block_weights(layer, &blocks), bm_block_stage(layer, &blocks, stage.scaling),
            bm_ref_scratch(plan, sums * (size_t)p.patch_bytes),
            bm_ref_scratch(plan, sums * BM_PATCH_VECTORS * (size_t)vector), plan->overflow,
            bm_dot_share(layer));
    return true;
}

bool bm_lower_qconv_winograd(const struct bm_dot_layer *layer)
{
    const double worthwhile = 0.75; /* halves are multiplied a fifth slower than bytes */
    struct bm_plan *plan = layer->plan;
    if (plan->isa->id != BM_ISA_AVX2 || ((const struct bm_conv *)layer->n->attrs)->groups > 1 ||
        layer->axis[BM_ROWS].dilation > 1 || layer->axis[BM_COLUMNS].dilation > 1)
        return false;
    struct bm_dot_layer halves = bm_dot_layer_as(*layer, BM_IMAGE_HALVES);
    struct pieces both = cut_window(&halves, true);
    struct pieces one = cut_window(&halves, false);
    const struct pieces *best = relative_cost(&both) < relative_cost(&one) ? &both : &one;
    if (relative_cost(best) > worthwhile || !is_exact(layer))
        return false;
    struct bm_stage_params stage = bm_stage_params(plan->ctx, layer->n);
    return stage.gives_bytes && lower_pieces(best, stage);
}
