/* Lowering a depthwise qconv: which taps are stacked in a lane, and how tall a band is.
 *
 * Taps are stacked down the window's columns, or along it if it has one row. As in qconv_vector.c,
 * neighbouring pixels may count as one. */
#include "runtime/kernels/qconv_depthwise.h"

#include "ops/integer/dot_layer.h"

/* A band's stack aims at this many bytes, to stay in the first cache. */
enum { BAND_BYTES = 16 << 10 };

/* The most filters that neighbours are joined into. */
enum { MOST_JOINED = 1024 };

struct stacking {
    struct bm_dot_layer layer;
    int along;           /* the axis of the stacked taps */
    int64_t lane_taps;   /* how many fit a lane */
    int64_t stacks;      /* lanes that one column of the window takes, or its one row */
    int64_t line_stride; /* rows of the image from each line of the stack to the next */
    struct bm_stacked_params p;
};

/* The lines of the stack under some rows of results. */
static int64_t lines_for(const struct stacking *s, int64_t results)
{
    const struct bm_plane_axis *rows = &s->layer.axis[BM_ROWS];
    int64_t below = s->along == BM_ROWS ? (s->stacks - 1) * s->lane_taps * rows->dilation : 0;
    return ((results - 1) * rows->stride + below) / s->line_stride + 1;
}

static void choose_stacks(struct stacking *s)
{
    const struct bm_plane_axis *rows = &s->layer.axis[BM_ROWS];
    s->along = rows->kernel > 1 ? BM_ROWS : BM_COLUMNS;
    s->lane_taps = s->p.band.as_bytes ? 4 : 2;
    const struct bm_plane_axis *a = &s->layer.axis[s->along];
    s->stacks = bm_ceil_div(a->kernel, s->lane_taps);
    s->line_stride = s->along == BM_ROWS && s->stacks > 1
                         ? bm_common_divisor(rows->stride, s->lane_taps * rows->dilation)
                         : rows->stride;
    s->p.taps = (int32_t)MIN(a->kernel, s->lane_taps);
    s->p.tap_step = (int32_t)(s->along == BM_ROWS ? bm_image_offset(&s->layer, a->dilation, 0)
                                                  : bm_image_offset(&s->layer, 0, a->dilation));
    s->p.line_step = (int32_t)bm_image_offset(&s->layer, s->line_stride, 0);
    s->p.length = (int32_t)(s->layer.size[BM_COLUMNS] * s->layer.channels);
}

/* In vectors of results, those in idle lanes included. */
static int64_t band_cost(const struct stacking *s, int64_t rows, int64_t neighbours)
{
    int64_t pixels = rows * s->layer.axis[BM_COLUMNS].out / neighbours;
    return bm_round_up(pixels, BM_DOT_PIXELS) *
           bm_ceil_div(neighbours * s->layer.channels, s->layer.lanes);
}

/* The band and the joining that waste least, on idle lanes and on lines that are stacked twice. */
static void choose_band(struct stacking *s)
{
    const struct bm_plane_axis *columns = &s->layer.axis[BM_COLUMNS];
    int64_t all_rows = s->layer.axis[BM_ROWS].out;
    int64_t line_bytes = (int64_t)s->p.length * BM_STEP_BYTES;
    int64_t most = columns->stride == 1 ? MAX(MOST_JOINED / s->layer.channels, 1) : 1;
    double least = INFINITY;
    for (int64_t rows = 1; rows <= MIN(all_rows, 4 * (int64_t)BM_DOT_PIXELS); rows++) {
        int64_t stack_bytes = lines_for(s, rows) * line_bytes;
        int64_t bands = bm_ceil_div(all_rows, rows);
        for (int64_t k = 1; k <= MIN(most, columns->out); k++) {
            int64_t results =
                all_rows / rows * band_cost(s, rows, k) + band_cost(s, all_rows % rows, k);
            double cost = (double)(results * (s->stacks + 2) + k) +
                          (double)(bands * stack_bytes) / (double)(s->layer.lanes * BM_STEP_BYTES) *
                              (stack_bytes > BAND_BYTES ? 2 : 1);
            if (columns->out % k == 0 && cost < least) {
                least = cost;
                s->p.band.rows = (int32_t)rows;
                s->p.band.columns = (int32_t)(columns->out / k);
                s->p.band.filters = (int32_t)(s->layer.channels * k);
                s->p.band.column_step =
                    (int32_t)(s->p.band.filters * columns->stride * BM_STEP_BYTES);
            }
        }
    }
}

/* Tap (row, column) is in this step, and the place that it returns in the lane. */
static int64_t place_of(const struct stacking *s, int64_t row, int64_t column, int64_t *step)
{
    int64_t stacked = s->along == BM_ROWS ? row : column;
    *step = s->along == BM_ROWS ? row / s->lane_taps * s->layer.axis[BM_COLUMNS].kernel + column
                                : column / s->lane_taps;
    return stacked % s->lane_taps;
}

/* Returns the steps' offsets. A lane's weights are put together as its inputs are, by shifts. */
static struct bm_ref pack_steps(const struct stacking *s, const struct bm_filter_blocks *blocks)
{
    const struct bm_dot_layer *layer = &s->layer;
    const struct bm_plane_axis *columns = &layer->axis[BM_COLUMNS];
    int64_t bits = 32 / s->lane_taps;
    int32_t *offsets = BM_NEW(layer->plan->ctx, int32_t, (size_t)blocks->steps);
    for (int64_t tap = 0; tap < bm_fan_in(layer->n); tap++) {
        int64_t row = tap / columns->kernel;
        int64_t column = tap % columns->kernel;
        int64_t step = 0;
        int64_t place = place_of(s, row, column, &step);
        int64_t line = row * layer->axis[BM_ROWS].dilation / s->line_stride;
        if (place == 0)
            offsets[step] =
                (int32_t)((line * s->p.length + column * columns->dilation * layer->channels) *
                          BM_STEP_BYTES);
        for (int64_t f = 0; f < blocks->filters; f++) {
            struct bm_filter_slots slots = bm_filter_slots(layer, blocks, f);
            uint8_t *lane = slots.first + step * slots.step;
            int64_t weight =
                bm_qconv_weight(layer->n, tap, f % layer->channels) & ((1 << bits) - 1);
            bm_store_int(lane, BM_U32, 0, bm_load_int(lane, BM_U32, 0) | weight << (place * bits));
        }
    }
    return bm_ref_const(layer->plan, BM_I32, (size_t)blocks->steps, offsets);
}

bool bm_lower_qconv_depthwise(const struct bm_dot_layer *layer)
{
    struct bm_plan *plan = layer->plan;
    const struct bm_node *n = layer->n;
    const struct bm_plane_axis *rows = &layer->axis[BM_ROWS];
    struct stacking s = {*layer, .p = {.batch = (int32_t)layer->batch, .rows = (int32_t)rows->out}};
    struct bm_qconv_vector_params *band = &s.p.band;
    *band = (struct bm_qconv_vector_params){.as_bytes = layer->form != BM_IMAGE_HALVES,
                                            .batch = 1,
                                            .groups = 1,
                                            .stage = bm_stage_params(plan->ctx, n)};
    s.p.from_bytes = n->in[0]->type.word.bits <= 8;
    if (s.p.from_bytes && !band->as_bytes)
        s.layer = bm_dot_layer_as(*layer, BM_IMAGE_UNSIGNED);
    choose_stacks(&s);
    choose_band(&s);
    assert(band->rows > 0);
    s.p.lines = (int32_t)lines_for(&s, band->rows);
    s.p.image_step = s.layer.image_step;
    s.p.band_step = (int32_t)bm_image_offset(&s.layer, band->rows * rows->stride, 0);
    band->row_step = (int32_t)(rows->stride / s.line_stride * s.p.length * BM_STEP_BYTES);
    band->steps = (int32_t)(s.stacks * (s.along == BM_ROWS ? layer->axis[BM_COLUMNS].kernel : 1));
    band->form = band->rows * band->columns <= 2 ? BM_DOT_ONE_PIXEL : BM_DOT_NARROW;

    struct bm_filter_blocks blocks = {
        1, band->filters, band->steps, BM_U32,
        .tile = bm_shape_of_form(band->form, plan->isa->registers, band->as_bytes)};
    if (!bm_new_filter_blocks(layer, &blocks))
        return false;
    int64_t vector = plan->isa->vector_bytes;
    int64_t last_line = (bm_ceil_div(rows->out, band->rows) - 1) * s.p.band_step +
                        (int64_t)(s.p.lines - 1) * s.p.line_step;
    int64_t end = last_line + (int64_t)(s.p.taps - 1) * s.p.tap_step +
                  bm_image_offset(&s.layer, 1, 0) + vector;
    size_t stack_bytes =
        (size_t)((int64_t)s.p.lines * s.p.length * BM_STEP_BYTES + blocks.tile.vectors * vector);
    struct bm_ref offsets = pack_steps(&s, &blocks);
    struct bm_ref image = bm_dot_image(&s.layer, MAX(end - s.p.image_step, 0));
    BM_CALL(plan, qconv_depthwise, &s.p, bm_ref_of(plan, n), image, offsets,
            bm_block_weights(layer, &blocks),
            bm_block_stage(&s.layer, &blocks, band->stage.scaling),
            bm_ref_scratch(plan, stack_bytes), plan->overflow, bm_dot_share(layer));
    return true;
}
