/* qconv: an ordinary conv or fc layer in integers. */
#include "runtime/kernels/qconv.h"

#include "ops/cost.h"
#include "ops/integer/vector.h"
#include "runtime/kernels/qmean.h"

bool bm_qconv_sums(const struct bm_node *n, struct bm_interval *sums)
{
    const struct bm_node *weight = n->in[BM_QCONV_WEIGHT];
    const int64_t *bias = n->in[BM_QCONV_BIAS]->data;
    struct bm_interval x = bm_centred_range(&n->in[0]->type.word);
    int64_t filters = bm_last_dim(weight);

    /* First the sums of each filter's negative and positive weights. */
    memset(sums, 0, (size_t)filters * sizeof *sums);
    for (int64_t row = 0, count = bm_type_count(&weight->type); row < count; row += filters) {
        for (int64_t f = 0; f < filters; f++) {
            int64_t w = bm_load_int(weight->data, weight->type.dtype, row + f);
            sums[f].min += MIN(w, 0);
            sums[f].max += MAX(w, 0);
        }
    }
    for (int64_t f = 0; f < filters; f++) {
        struct bm_interval weights = sums[f];
        sums[f] = (struct bm_interval){bias[f], bias[f]};
        if (!bm_accumulate(&sums[f], x, weights.min) || !bm_accumulate(&sums[f], x, weights.max))
            return false;
    }
    return true;
}

static bool fits_64_bits(const struct bm_node *n)
{
    const int32_t *multiplier = n->in[BM_QCONV_MULTIPLIER]->data;
    const int8_t *shift = n->in[BM_QCONV_SHIFT]->data;
    g_autofree struct bm_interval *sums = g_new(struct bm_interval, (size_t)bm_last_dim(n) + 1);
    bool fits = bm_qconv_sums(n, sums);
    for (int64_t f = 0; fits && f < bm_last_dim(n); f++) {
        struct bm_interval scaled = {0};
        fits = bm_accumulate(&scaled, sums[f], multiplier[f]) && bm_has_headroom(scaled, shift[f]);
    }
    return fits;
}

static bool check_weight(struct bm_graph *g, const struct bm_node *n)
{
    const struct bm_conv *conv = n->attrs;
    enum bm_dtype dtype = n->in[BM_QCONV_WEIGHT]->type.dtype;
    struct bm_type type = {.dtype = dtype == BM_I16 || dtype == BM_I32 ? dtype : BM_I8};
    for (int i = 0; i < conv->window.kernel.n; i++)
        type.dim[type.rank++] = conv->window.kernel.v[i];
    type.dim[type.rank++] = bm_last_dim(n->in[0]) / conv->groups;
    type.dim[type.rank++] = bm_last_dim(n);
    return bm_need_table(g, n->in[BM_QCONV_WEIGHT], "the weight", type);
}

static bool qconv_infer(struct bm_graph *g, struct bm_node *n)
{
    int64_t filters = bm_type_count(&n->in[BM_QCONV_BIAS]->type);
    return bm_need_words(g, n->in[0]) && bm_infer_conv(g, n, filters) && check_weight(g, n) &&
           bm_need_table(g, n->in[BM_QCONV_BIAS], "the bias", BM_TYPE(BM_I64, filters)) &&
           bm_need_table(g, n->in[BM_QCONV_MULTIPLIER], "the multiplier",
                         BM_TYPE(BM_I32, filters)) &&
           bm_need_table(g, n->in[BM_QCONV_SHIFT], "the shift", BM_TYPE(BM_I8, filters)) &&
           bm_need_values(g, n->in[BM_QCONV_SHIFT], "the shift", 0, BM_MAX_SHIFT) &&
           bm_infer_result(g, n, bm_result_of(n)) &&
           (fits_64_bits(n) || BM_FAIL(g, "the layer's sums could pass 64 bits"));
}

/* [F, fan-in], so that each filter's weights are together. */
static struct bm_ref weights_by_filter(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_node *weight = n->in[BM_QCONV_WEIGHT];
    enum bm_dtype dtype = weight->type.dtype;
    int64_t filters = bm_last_dim(n);
    int64_t fan_in = bm_fan_in(n);
    void *packed = bm_alloc(plan->ctx, bm_type_bytes(&weight->type), 1);
    for (int64_t i = 0; i < fan_in; i++)
        for (int64_t f = 0; f < filters; f++)
            bm_store_int(packed, dtype, f * fan_in + i,
                         bm_load_int(weight->data, dtype, i * filters + f));
    return bm_ref_const(plan, dtype, (size_t)(filters * fan_in), packed);
}

/* The weight, a power of two, goes into the shifts. */
static bool lower_mean(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_qmean_params p = {bm_patch_params(n), bm_result_params(bm_result_of(n))};
    int64_t channels = p.patch.groups;
    if (!bm_only_adds(n) || channels * p.patch.fan_in > INT32_MAX)
        return false;
    p.patch.channels = p.patch.groups;
    p.patch.fan_in *= p.patch.groups;
    p.patch.groups = 1;
    int exponent = g_bit_nth_lsf((gulong)bm_mean_weight(n), -1);
    int8_t *shift = bm_copy(plan->ctx, n->in[BM_QCONV_SHIFT]->data, (size_t)channels);
    for (int64_t c = 0; c < channels; c++)
        shift[c] = (int8_t)(shift[c] - exponent);
    BM_CALL(plan, qmean, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            bm_ref_const(plan, BM_I8, (size_t)channels, shift),
            bm_ref_scratch(plan, (size_t)p.patch.fan_in * sizeof(int64_t)), plan->overflow);
    return true;
}

static void qconv_lower(struct bm_plan *plan, const struct bm_node *n)
{
    /* A vector unit has multipliers to spare. */
    if ((plan->isa->id == BM_ISA_PORTABLE && lower_mean(plan, n)) ||
        bm_lower_qconv_binary(plan, n) || bm_lower_qconv_vector(plan, n) || lower_mean(plan, n))
        return;
    struct bm_qconv_params p = {bm_patch_params(n), bm_result_params(bm_result_of(n)),
                                n->in[BM_QCONV_WEIGHT]->type.dtype};
    BM_CALL(plan, qconv, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            weights_by_filter(plan, n), bm_ref_of(plan, n->in[BM_QCONV_BIAS]),
            bm_ref_of(plan, n->in[BM_QCONV_MULTIPLIER]), bm_ref_of(plan, n->in[BM_QCONV_SHIFT]),
            bm_ref_scratch(plan, (size_t)p.patch.fan_in * sizeof(int64_t)), plan->overflow);
}

static const struct bm_attr qconv_attrs[] = {
    BM_CONV_ATTRS,
    BM_RESULT_ATTRS(struct bm_integer_conv, result.),
    {BM_ATTR_AS("ties_to_even", struct bm_integer_conv, result.ties_to_even)},
    {0},
};

static const char *const qconv_examples[] = {
    "input x: f32[2,5,6,3]; q = quantize(x, bits=8, scale=0.02, zero=120)\n"
    "w = quantize(random(f32[3,3,3,2]), bits=8, signed=true, scale=0.01)\n"
    "b = i64[2] {500, -70}; m = i32[2] {1, 12345}; s = i8[2] {7, 21}\n"
    "output qconv(q, w, b, m, s, kernel=[3,3], stride=[1,2], dilation=[1,1], pad_before=[1,1], "
    "pad_after=[1,0], bits=8, signed=true)",
    "input x: f32[3,17]; q = quantize(x, bits=16, signed=true, scale=0.001)\n"
    "w = quantize(random(f32[17,3]), bits=16, signed=true, scale=0.0001)\n"
    "b = i64[3] {5, 0, -9}; m = i32[3] {1, 1, 3}; s = i8[3] {9, 1, 12}\n"
    "output qconv(q, w, b, m, s, bits=30, min=0, ties_to_even=true)",
    NULL,
};

const struct bm_op bm_op_qconv = {
    .name = "qconv",
    .doc = "An ordinary conv or fc layer on words.",
    .inputs = BM_QCONV_INPUTS,
    .traits = BM_LAYER | BM_WINDOWED,
    BM_ATTRS(struct bm_integer_conv, qconv_attrs),
    .defaults = &(const struct bm_integer_conv){.conv.groups = 1, .result = BM_DEFAULT_RESULT},
    .infer = qconv_infer,
    .lower = qconv_lower,
    .examples = qconv_examples,
};
