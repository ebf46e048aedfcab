/* The image, weights and result stage of a qconv on the vector kernels. */
#include "ops/integer/dot_layer.h"

#include "runtime/kernels/word_image.h"

enum { HALF_PRODUCT = 32 };

bool bm_fits_lanes(struct bm_ctx *ctx, const struct bm_node *n)
{
    const struct bm_interval *sums = bm_layer_sums(ctx, n);
    const int32_t *multiplier = n->in[BM_QCONV_MULTIPLIER]->data;
    const int8_t *shift = n->in[BM_QCONV_SHIFT]->data;
    int64_t room = INT32_MAX - 1 - llabs(n->type.word.zero);
    for (int64_t f = 0; f < bm_last_dim(n); f++) {
        int64_t size = bm_interval_size(sums[f]);
        if (size > INT32_MAX || size * llabs(multiplier[f]) >> shift[f] > room)
            return false;
    }
    return bm_word_max(&n->type.word) <= INT32_MAX;
}

int64_t bm_qconv_weight(const struct bm_node *n, int64_t i, int64_t f)
{
    const struct bm_node *weight = n->in[BM_QCONV_WEIGHT];
    return bm_load_int(weight->data, weight->type.dtype, i * bm_last_dim(n) + f);
}

static enum bm_image_form choose_form(const struct bm_node *n, const struct bm_isa *isa)
{
    const struct bm_word *word = &n->in[0]->type.word;
    if (word->bits > 8)
        return BM_IMAGE_HALVES;
    if (isa->id == BM_ISA_PORTABLE)
        return word->is_signed ? BM_IMAGE_SIGNED : BM_IMAGE_UNSIGNED;
    if (n->in[BM_QCONV_WEIGHT]->type.dtype != BM_I8)
        return BM_IMAGE_HALVES;
    return isa->id == BM_ISA_AVX512 ? BM_IMAGE_UNSIGNED : BM_IMAGE_SIGNED;
}

bool bm_suits_dots(struct bm_ctx *ctx, const struct bm_node *n)
{
    const struct bm_type *x = &n->in[0]->type;
    struct bm_interval range = bm_centred_range(&x->word);
    return bm_is_flat(n) && bm_type_count(x) > 0 && range.min >= INT16_MIN &&
           range.max <= INT16_MAX && n->in[BM_QCONV_WEIGHT]->type.dtype != BM_I32 &&
           bm_fits_lanes(ctx, n);
}

bool bm_dot_layer_init(struct bm_dot_layer *layer, struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_node *x = n->in[0];
    if (!bm_suits_dots(plan->ctx, n))
        return false;
    *layer = (struct bm_dot_layer){
        n,
        plan,
        {bm_plane_axis(n, BM_ROWS), bm_plane_axis(n, BM_COLUMNS)},
        .batch = x->type.rank > 2 ? x->type.dim[0] : 1,
        .channels = bm_last_dim(x),
        .lanes = plan->isa->id == BM_ISA_PORTABLE ? 1 : plan->isa->vector_bytes / BM_STEP_BYTES,
    };
    double elements = (double)layer->batch * (double)layer->channels;
    for (int i = BM_ROWS; i <= BM_COLUMNS; i++) {
        const struct bm_plane_axis *a = &layer->axis[i];
        layer->size[i] = MAX(a->pad + a->in, bm_plane_reach(a, a->out));
        elements *= (double)layer->size[i];
    }
    /* That leaves room for what lies beyond the image, and for stacks of four taps. */
    if (16 * elements > BM_MAX_SCRATCH_BYTES)
        return false;
    *layer = bm_dot_layer_as(*layer, choose_form(n, plan->isa));
    return true;
}

struct bm_dot_layer bm_dot_layer_as(struct bm_dot_layer layer, enum bm_image_form form)
{
    layer.form = form;
    layer.image_step = (int32_t)bm_image_offset(&layer, layer.size[BM_ROWS], 0);
    layer.row_step = (int32_t)bm_image_offset(&layer, layer.axis[BM_ROWS].stride, 0);
    layer.column_step = (int32_t)bm_image_offset(&layer, 0, layer.axis[BM_COLUMNS].stride);
    return layer;
}

bool bm_is_depthwise(const struct bm_dot_layer *layer)
{
    int64_t groups = ((const struct bm_conv *)layer->n->attrs)->groups;
    return groups > 1 && groups == layer->channels && groups == bm_last_dim(layer->n);
}

int64_t bm_image_element(const struct bm_dot_layer *layer)
{
    return layer->form == BM_IMAGE_HALVES ? 2 : 1;
}

int64_t bm_image_offset(const struct bm_dot_layer *layer, int64_t row, int64_t column)
{
    return (row * layer->size[BM_COLUMNS] + column) * layer->channels * bm_image_element(layer);
}

int64_t bm_tap_offset(const struct bm_dot_layer *layer, int64_t tap)
{
    const struct bm_plane_axis *columns = &layer->axis[BM_COLUMNS];
    return bm_image_offset(layer, tap / columns->kernel * layer->axis[BM_ROWS].dilation,
                           tap % columns->kernel * columns->dilation);
}

/* What a word gains on its way into the image. */
static int64_t image_excess(const struct bm_dot_layer *layer)
{
    const struct bm_word *word = &layer->n->in[0]->type.word;
    if (layer->form == BM_IMAGE_HALVES)
        return -word->zero;
    if (layer->form == BM_IMAGE_UNSIGNED)
        return word->is_signed ? 128 : 0;
    return bm_word_max(word) > INT8_MAX ? -128 : 0;
}

struct bm_ref bm_dot_image(const struct bm_dot_layer *layer, int64_t beyond)
{
    const struct bm_node *x = layer->n->in[0];
    const struct bm_plane_axis *rows = &layer->axis[BM_ROWS];
    const struct bm_plane_axis *columns = &layer->axis[BM_COLUMNS];
    bool is_padded = layer->size[BM_ROWS] != rows->in || layer->size[BM_COLUMNS] != columns->in;
    bool is_ready =
        !image_excess(layer) && (int64_t)bm_dtype_size(x->type.dtype) == bm_image_element(layer);
    if (is_ready && !is_padded && !beyond)
        return bm_ref_of(layer->plan, x);
    struct bm_word_image_params p = {
        .type = x->type.dtype,
        .as_bytes = layer->form != BM_IMAGE_HALVES,
        .flip = image_excess(layer) ? 128 : 0,
        .zero = (int32_t)x->type.word.zero,
        .batch = (int32_t)(is_padded ? layer->batch : 1),
        .rows = (int32_t)(is_padded ? rows->in : 1),
        .length = (int32_t)(is_padded ? columns->in * layer->channels : bm_type_count(&x->type)),
        .first = (int32_t)bm_image_offset(layer, rows->pad, columns->pad),
        .row_step = (int32_t)bm_image_offset(layer, 1, 0),
        .image_step = layer->image_step,
    };
    p.bytes = (int32_t)(layer->batch * p.image_step + beyond);
    struct bm_ref image =
        bm_ref_scratch(layer->plan, (size_t)p.bytes + (size_t)layer->plan->isa->vector_bytes);
    BM_CALL(layer->plan, word_image, &p, image, bm_ref_of(layer->plan, x));
    return image;
}

static int64_t vectors_in_group(const struct bm_dot_layer *layer, const struct bm_filter_blocks *b)
{
    return bm_ceil_div(b->filters, b->tile.vectors * layer->lanes) * b->tile.vectors;
}

static int64_t all_lanes(const struct bm_dot_layer *layer, const struct bm_filter_blocks *b)
{
    return b->groups * vectors_in_group(layer, b) * layer->lanes;
}

/* Where filter f is: its vector, counted over all groups and blocks, and its lane in that. */
static int64_t vector_of(const struct bm_dot_layer *layer, const struct bm_filter_blocks *b,
                         int64_t f, int64_t *lane)
{
    *lane = f % b->filters % layer->lanes;
    return f / b->filters * vectors_in_group(layer, b) + f % b->filters / layer->lanes;
}

bool bm_new_filter_blocks(const struct bm_dot_layer *layer, struct bm_filter_blocks *b)
{
    if (all_lanes(layer, b) * MAX(b->steps, BM_STAGE_ROWS) * BM_STEP_BYTES > BM_MAX_SCRATCH_BYTES)
        return false;
    b->weights =
        bm_alloc(layer->plan->ctx, (size_t)(all_lanes(layer, b) * b->steps), BM_STEP_BYTES);
    return true;
}

struct bm_filter_slots bm_filter_slots(const struct bm_dot_layer *layer,
                                       const struct bm_filter_blocks *b, int64_t f)
{
    int64_t lane = 0;
    int64_t vector = vector_of(layer, b, f, &lane);
    int64_t first =
        vector / b->tile.vectors * b->steps * b->tile.vectors + vector % b->tile.vectors;
    int64_t room = vectors_in_group(layer, b);
    bool is_thin = bm_ends_in_thin_block(b->tile, bm_ceil_div(b->filters, layer->lanes)) &&
                   vector % room >= room - b->tile.vectors;
    return (struct bm_filter_slots){(uint8_t *)b->weights +
                                        (first * layer->lanes + lane) * BM_STEP_BYTES,
                                    (b->tile.vectors - is_thin) * layer->lanes * BM_STEP_BYTES};
}

/* Whether the products are AVX2's of bytes, which vi_dot_bytes() describes. */
static bool takes_sizes(const struct bm_dot_layer *layer, const struct bm_filter_blocks *b)
{
    return layer->plan->isa->id == BM_ISA_AVX2 && b->tile.as_bytes;
}

bool bm_spreads_weights(const struct bm_dot_layer *layer, const struct bm_filter_blocks *b)
{
    return takes_sizes(layer, b) && b->tile.pixels > 1;
}

static struct bm_ref sizes_and_signs(struct bm_plan *plan, const int8_t *weights, size_t count)
{
    size_t vector = (size_t)plan->isa->vector_bytes;
    uint8_t *spread = BM_NEW(plan->ctx, uint8_t, 2 * count);
    for (size_t i = 0; i < count; i++) {
        spread[2 * i - i % vector] = (uint8_t)abs(weights[i]);
        spread[2 * i - i % vector + vector] = weights[i] < 0 ? UINT8_MAX : 0;
    }
    return bm_ref_const(plan, BM_U8, 2 * count, spread);
}

struct bm_ref bm_block_weights(const struct bm_dot_layer *layer, const struct bm_filter_blocks *b)
{
    size_t bytes = (size_t)(all_lanes(layer, b) * b->steps * BM_STEP_BYTES);
    if (bm_spreads_weights(layer, b))
        return sizes_and_signs(layer->plan, b->weights, bytes);
    return bm_ref_const(layer->plan, b->dtype, bytes / bm_dtype_size(b->dtype), b->weights);
}

/* multiplier / 2^shift */
struct scale {
    int64_t multiplier, shift;
};

static struct scale lowest_terms(const struct bm_node *n, int64_t f)
{
    struct scale s = {bm_load_int(n->in[BM_QCONV_MULTIPLIER]->data, BM_I32, f),
                      bm_load_int(n->in[BM_QCONV_SHIFT]->data, BM_I8, f)};
    while (s.shift > 0 && s.multiplier % 2 == 0)
        s = (struct scale){s.multiplier / 2, s.shift - 1};
    return s;
}

static int64_t half_of(struct scale s)
{
    return INT64_C(1) << s.shift >> 1;
}

/* The same scale, with a shift that goes on into the high half of the product. */
static struct scale in_high_half(struct scale s)
{
    int64_t more = MAX(HALF_PRODUCT + 1 - s.shift, 0);
    bool fits = llabs(s.multiplier) <= (int64_t)INT32_MAX >> more;
    return (struct scale){fits ? s.multiplier * (INT64_C(1) << more) : INT64_MAX,
                          s.shift + more - HALF_PRODUCT};
}

/* With an odd multiplier m, the smallest tie is at the sum 2^(shift - 1), and its value is m / 2.
 * That is usually far past every word, where either rounding is clamped alike. */
static bool can_tie(struct scale s, int64_t largest_sum, const struct bm_result_params *result)
{
    int64_t widest = MAX(llabs(result->max - result->zero), llabs(result->min - result->zero));
    return s.shift > 0 && largest_sum >= half_of(s) && llabs(s.multiplier) / 2 <= widest + 1;
}

struct bm_stage_params bm_stage_params(struct bm_ctx *ctx, const struct bm_node *n)
{
    struct bm_stage_params p = {.result = bm_result_params(bm_result_of(n))};
    const struct bm_interval *sums = bm_layer_sums(ctx, n);
    bool by_shift = true;
    bool by_high_half = true;
    for (int64_t f = 0; f < bm_last_dim(n); f++) {
        struct scale s = lowest_terms(n, f);
        int64_t largest = bm_interval_size(sums[f]);
        by_shift &= s.multiplier == 1 && largest + half_of(s) <= INT32_MAX;
        by_high_half &= in_high_half(s).multiplier != INT64_MAX &&
                        !(p.result.ties_to_even && can_tie(s, largest, &p.result));
    }
    p.scaling = by_shift ? BM_SCALING_SHIFT : by_high_half ? BM_SCALING_HIGH : BM_SCALING_WIDE;
    p.gives_bytes = n->type.word.bits <= 8 && p.scaling != BM_SCALING_WIDE;
    return p;
}

static void stage_rows(const struct bm_node *n, int64_t f, enum bm_scaling scaling, int64_t *rows)
{
    struct scale s = lowest_terms(n, f);
    if (scaling == BM_SCALING_HIGH)
        s = in_high_half(s);
    if (scaling == BM_SCALING_SHIFT)
        s.multiplier = bm_result_of(n)->ties_to_even && s.shift > 0;
    rows[BM_STAGE_BIAS] = bm_load_int(n->in[BM_QCONV_BIAS]->data, BM_I64, f);
    rows[BM_STAGE_MULTIPLIER] = s.multiplier;
    rows[BM_STAGE_HALF] = half_of(s) - (scaling == BM_SCALING_SHIFT ? s.multiplier : 0);
    rows[BM_STAGE_SHIFT] = s.shift;
}

/* An image of bytes is not centred on its zero point, so the bias makes up for that. It may wrap,
 * since the whole sum fits. */
struct bm_ref bm_block_stage(const struct bm_dot_layer *layer, const struct bm_filter_blocks *b,
                             enum bm_scaling scaling)
{
    const struct bm_node *n = layer->n;
    int64_t centre = n->in[0]->type.word.zero + image_excess(layer);
    int64_t fan_in = bm_fan_in(n);
    size_t count = (size_t)(BM_STAGE_ROWS * all_lanes(layer, b));
    int32_t *stage = BM_NEW(layer->plan->ctx, int32_t, count);
    for (int64_t f = 0; f < b->groups * b->filters; f++) {
        int64_t own = f % bm_last_dim(n);
        int64_t rows[BM_STAGE_ROWS];
        stage_rows(n, own, scaling, rows);
        for (int64_t i = 0; i < fan_in; i++) {
            int64_t weight = bm_qconv_weight(n, i, own);
            rows[BM_STAGE_BIAS] -= (centre + (weight < 0 && takes_sizes(layer, b))) * weight;
        }
        int64_t lane = 0;
        int64_t vector = vector_of(layer, b, f, &lane);
        for (int64_t row = 0; row < BM_STAGE_ROWS; row++)
            bm_store_int(stage, BM_I32, (vector * BM_STAGE_ROWS + row) * layer->lanes + lane,
                         rows[row]);
    }
    return bm_ref_const(layer->plan, BM_I32, count, stage);
}

struct bm_ref bm_dot_share(const struct bm_dot_layer *layer)
{
    double products = (double)bm_type_count(&layer->n->type) * (double)bm_fan_in(layer->n);
    return bm_ref_share(layer->plan, products / layer->plan->isa->vector_bytes);
}
