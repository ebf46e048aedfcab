/* Lowering a binary layer to XOR and popcount: its planes, its packed weights, and the constants
 * that turn counts into sums. */
#include "runtime/kernels/qconv_binary.h"

#include "ops/integer/binary.h"
#include "ops/integer/vector.h"

/* Below this fan-in, many planes take longer to pack than bytes take to multiply. */
enum { FEW_PLANES = 2, LONG_FAN_IN = 64 };

struct packing {
    const struct bm_node *n;
    struct bm_xnor_params p;
    int64_t lanes, vectors; /* `vectors` in a group */
};

static void choose_planes(struct bm_xnor_params *p, const struct bm_node *x)
{
    struct bm_interval range = bm_word_interval(x);
    p->lowest = (int32_t)MIN(range.min, x->type.word.zero);
    int64_t highest = MAX(range.max, x->type.word.zero) - p->lowest;
    p->planes = (int32_t)g_bit_storage((gulong)highest);
    p->masked = highest == 2;
    p->steps = (int32_t)bm_ceil_div(p->patch.fan_in, BM_XNOR_STEP_BITS);
    p->patch_bytes = (int32_t)bm_ceil_div(p->patch.fan_in, BM_XNOR_PACK_BYTES) * BM_XNOR_PACK_BYTES;
}

static void choose_stage(struct bm_xnor_params *p, const struct bm_node *n)
{
    const int32_t *multiplier = n->in[BM_QCONV_MULTIPLIER]->data;
    const int8_t *shift = n->in[BM_QCONV_SHIFT]->data;
    p->factor = (int32_t)-bm_filter_size(n, 0);
    for (int64_t f = 0; f < bm_last_dim(n); f++) {
        bool scales = multiplier[f] != 1 || shift[f] != 0;
        p->stage_rows = MAX(p->stage_rows, scales ? 4 : bm_filter_size(n, f) != -p->factor ? 2 : 1);
    }
}

/* The filter in a lane, counted over all groups. Spare lanes repeat their group's last, so that
 * they overflow only when it does. */
static int64_t filter_in(const struct packing *k, int64_t lane)
{
    int64_t per_group = k->vectors * k->lanes;
    int64_t filters = k->p.patch.filters;
    return lane / per_group * filters + MIN(lane % per_group, filters - 1);
}

static int64_t all_lanes(const struct packing *k)
{
    return k->p.patch.groups * k->vectors * k->lanes;
}

/* Where a lane's entry in a row is, when each vector has `rows` of them. */
static int64_t place_of(const struct packing *k, int64_t lane, int64_t row, int64_t rows)
{
    return (lane / k->lanes * rows + row) * k->lanes + lane % k->lanes;
}

static struct bm_ref pack_weights(struct bm_plan *plan, const struct packing *k)
{
    size_t count = (size_t)(all_lanes(k) * k->p.steps);
    uint32_t *packed = BM_NEW(plan->ctx, uint32_t, count);
    for (int64_t lane = 0; lane < all_lanes(k); lane++) {
        int64_t f = filter_in(k, lane);
        uint32_t *first = packed + place_of(k, lane, 0, k->p.steps);
        for (int64_t i = 0; i < k->p.patch.fan_in; i++)
            first[i / BM_XNOR_STEP_BITS * k->lanes] |= (uint32_t)bm_weight_bit(k->n, i, f)
                                                       << i % BM_XNOR_STEP_BITS;
    }
    return bm_ref_const(plan, BM_U32, count, packed);
}

/* SUM (x - x.zero) * sign, when the kernel's count is 0. In the bits that fill the last step,
 * weight and input agree, and lie within the mask. */
static int64_t sum_at_no_count(const struct packing *k, int64_t f)
{
    const struct bm_xnor_params *p = &k->p;
    int64_t positives = bm_positive_weights(k->n, f);
    int64_t signs = 2 * positives - p->patch.fan_in;
    int64_t at_lowest = signs * (p->lowest - p->patch.zero);
    int64_t spare = (int64_t)p->steps * BM_XNOR_STEP_BITS - p->patch.fan_in;
    return at_lowest + (p->masked ? signs - spare : positives * ((1 << p->planes) - 1));
}

/* The bias may wrap, since the whole sum fits. */
static struct bm_ref pack_stage(struct bm_plan *plan, const struct packing *k)
{
    struct bm_node *const *in = k->n->in;
    size_t count = (size_t)(all_lanes(k) * k->p.stage_rows);
    int32_t *stage = BM_NEW(plan->ctx, int32_t, count);
    for (int64_t lane = 0; lane < all_lanes(k); lane++) {
        int64_t f = filter_in(k, lane);
        int64_t size = bm_filter_size(k->n, f);
        const int64_t rows[] = {
            bm_load_int(in[BM_QCONV_BIAS]->data, BM_I64, f) + size * sum_at_no_count(k, f),
            -size,
            bm_load_int(in[BM_QCONV_MULTIPLIER]->data, BM_I32, f),
            bm_load_int(in[BM_QCONV_SHIFT]->data, BM_I8, f),
        };
        for (int row = 0; row < MIN(k->p.stage_rows, (int)G_N_ELEMENTS(rows)); row++)
            bm_store_int(stage, BM_I32, place_of(k, lane, row, k->p.stage_rows), rows[row]);
    }
    return bm_ref_const(plan, BM_I32, count, stage);
}

/* Gathering and packing each patch costs more than a narrow layer's products of bytes. Its weights
 * are few, so a vector unit can afford them as bytes. Costs are in cycles for a pixel. */
static bool is_narrow(const struct packing *k, const struct bm_isa *isa)
{
    const struct bm_patch_params *q = &k->p.patch;
    double slowness = isa->id == BM_ISA_AVX512 ? 1 : 2;
    double packing =
        20 + 8.0 * q->kernel[1] + 4.0 * k->p.planes * k->p.patch_bytes / isa->vector_bytes;
    double counting = slowness * k->p.steps * (k->p.planes - k->p.masked) + 4;
    double multiplying = slowness * q->fan_in / 8 + 2;
    return isa->id != BM_ISA_PORTABLE && k->n->type.rank > 2 && bm_is_flat(k->n) &&
           k->n->in[BM_QCONV_WEIGHT]->type.dtype == BM_I8 &&
           (double)k->vectors * (multiplying - counting) < packing;
}

bool bm_lower_qconv_binary(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_node *x = n->in[0];
    if (x->type.word.bits > CHAR_BIT || !bm_is_binary(n) || !bm_fits_lanes(plan->ctx, n))
        return false;
    struct packing k = {n,
                        {bm_patch_params(n), .result = bm_result_params(bm_result_of(n))},
                        .lanes = plan->isa->vector_bytes / 4};
    k.vectors = bm_ceil_div(k.p.patch.filters, k.lanes);
    choose_planes(&k.p, x);
    choose_stage(&k.p, n);
    if (is_narrow(&k, plan->isa) || (k.p.planes > FEW_PLANES && k.p.patch.fan_in < LONG_FAN_IN) ||
        all_lanes(&k) * MAX(k.p.steps, k.p.stage_rows) > BM_MAX_ELEMENTS)
        return false;
    size_t bytes = (size_t)k.p.patch_bytes;
    BM_CALL(plan, qconv_binary, &k.p, bm_ref_of(plan, n), bm_ref_of(plan, x),
            pack_weights(plan, &k), pack_stage(plan, &k), bm_ref_scratch(plan, bytes),
            bm_ref_scratch(plan, bytes / CHAR_BIT * (size_t)k.p.planes), plan->overflow);
    return true;
}
