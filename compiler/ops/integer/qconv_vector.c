/* Lowering qconv to the vector kernel: the padded image, the list of steps, and packed weights. */
#include "runtime/kernels/qconv_vector.h"

#include "ops/integer/vector.h"

enum { STEP_BYTES = 4, FEW_PIXELS = 4, ROWS = 1, COLUMNS = 2 };

struct packing {
    const struct bm_node *n;
    struct bm_patch_params patch;
    struct bm_qconv_vector_params p;
    int element_bytes; /* in the image */
    int64_t size[3];   /* of the padded image, along ROWS and COLUMNS */
    int32_t *offsets;  /* of each step, in bytes */
    int32_t *slots;    /* for each of a neuron's inputs: its step * 4 + its byte in that step */
    int64_t lanes, vectors; /* `vectors` in a block */
    int64_t blocks;         /* in a group */
};

bool bm_fits_lanes(struct bm_ctx *ctx, const struct bm_node *n)
{
    const struct bm_interval *sums = bm_layer_sums(ctx, n);
    const int32_t *multiplier = n->in[BM_QCONV_MULTIPLIER]->data;
    const int8_t *shift = n->in[BM_QCONV_SHIFT]->data;
    int64_t room = INT32_MAX - 1 - llabs(n->type.word.zero);
    for (int64_t f = 0; f < bm_last_dim(n); f++) {
        int64_t size = MAX(sums[f].max, -MAX(sums[f].min, -INT64_MAX));
        if (size > INT32_MAX || size * llabs(multiplier[f]) >> shift[f] > room)
            return false;
    }
    return bm_word_max(&n->type.word) <= INT32_MAX;
}

static bool choose_kind(struct packing *k, const struct bm_isa *isa)
{
    const struct bm_node *x = k->n->in[0];
    enum bm_dtype weights = k->n->in[BM_QCONV_WEIGHT]->type.dtype;
    struct bm_interval range = bm_centred_range(&x->type.word);
    if (weights == BM_I32 || range.min < INT16_MIN || range.max > INT16_MAX)
        return false;
    /* AVX2 multiplies halves faster, which pays where the wider weights are used often. */
    bool bytes = weights == BM_I8 && x->type.word.bits <= 8 &&
                 (isa->id != BM_ISA_AVX2 || bm_patch_count(&k->patch) < FEW_PIXELS);
    bool depthwise = k->patch.groups > 1 && k->patch.channels == 1 && k->patch.filters == 1;
    if (depthwise)
        k->p.kind = x->type.word.bits <= 8 ? BM_DOT_DEPTHWISE_BYTES : BM_DOT_DEPTHWISE;
    else
        k->p.kind = bytes ? BM_DOT_BYTES : BM_DOT_HALVES;
    k->element_bytes = k->p.kind == BM_DOT_BYTES || k->p.kind == BM_DOT_DEPTHWISE_BYTES ? 1 : 2;
    k->p.groups = depthwise ? 1 : k->patch.groups;
    k->p.filters = depthwise ? k->patch.groups : k->patch.filters;
    return true;
}

static void choose_tile(struct packing *k, const struct bm_isa *isa)
{
    k->lanes = isa->vector_bytes / STEP_BYTES;
    int64_t vectors = bm_ceil_div(k->p.filters, k->lanes);
    if (k->p.kind >= BM_DOT_DEPTHWISE)
        k->p.tile = BM_DOT_TILE_NARROW;
    else if (bm_patch_count(&k->patch) < FEW_PIXELS)
        k->p.tile =
            (vectors + 3) / 4 * 3 <= vectors ? BM_DOT_TILE_ONE_PIXEL : BM_DOT_TILE_ONE_VECTOR;
    else
        k->p.tile = vectors % 2 ? BM_DOT_TILE_NARROW : BM_DOT_TILE_WIDE;
    k->vectors = bm_tile_vectors(k->p.tile);
    k->blocks = bm_ceil_div(vectors, k->vectors);
}

/* False if the image would be too large. */
static bool lay_out_image(struct packing *k)
{
    const struct bm_patch_params *q = &k->patch;
    for (int axis = ROWS; axis <= COLUMNS; axis++)
        k->size[axis] = MAX((int64_t)q->pad[axis] + q->in[axis],
                            (int64_t)(q->out[axis] - 1) * q->stride[axis] +
                                (int64_t)(q->kernel[axis] - 1) * q->dilation[axis] + 1);
    int32_t pixel = q->groups * q->channels * k->element_bytes;
    if ((double)k->size[ROWS] * (double)k->size[COLUMNS] * pixel * q->batch > BM_MAX_SCRATCH_BYTES)
        return false;
    k->p.batch = q->batch;
    k->p.rows = q->out[ROWS];
    k->p.columns = q->out[COLUMNS];
    k->p.group_step = q->channels * k->element_bytes;
    k->p.column_step = (int32_t)MIN(q->stride[COLUMNS], k->size[COLUMNS]) * pixel;
    k->p.row_step = (int32_t)(MIN(q->stride[ROWS], k->size[ROWS]) * k->size[COLUMNS]) * pixel;
    k->p.image_step = (int32_t)(k->size[ROWS] * k->size[COLUMNS]) * pixel;
    return true;
}

/* A neuron's inputs come in order of address, so each step takes all that it covers. */
static void find_steps(struct bm_ctx *ctx, struct packing *k)
{
    const struct bm_patch_params *q = &k->patch;
    int32_t covers = k->p.kind >= BM_DOT_DEPTHWISE ? 1 : STEP_BYTES;
    k->offsets = BM_NEW(ctx, int32_t, (size_t)q->fan_in);
    k->slots = BM_NEW(ctx, int32_t, (size_t)q->fan_in);
    for (int32_t i = 0; i < q->fan_in; i++) {
        int64_t tap = i / q->channels;
        int64_t pixel = tap / q->kernel[COLUMNS] * q->dilation[ROWS] * k->size[COLUMNS] +
                        tap % q->kernel[COLUMNS] * q->dilation[COLUMNS];
        int32_t offset =
            (int32_t)(pixel * q->groups * q->channels + i % q->channels) * k->element_bytes;
        if (i == 0 || offset >= k->offsets[k->p.steps - 1] + covers)
            k->offsets[k->p.steps++] = offset;
        k->slots[i] = (k->p.steps - 1) * STEP_BYTES + offset - k->offsets[k->p.steps - 1];
    }
}

/* The image has a vector to spare, because steps read past the elements that they want. */
static struct bm_ref make_image(struct bm_plan *plan, const struct packing *k)
{
    const struct bm_patch_params *q = &k->patch;
    int32_t channels = q->groups * q->channels;
    bool padded = k->size[ROWS] != q->in[ROWS] || k->size[COLUMNS] != q->in[COLUMNS];
    struct bm_ref x = bm_ref_of(plan, k->n->in[0]);
    if (k->p.kind == BM_DOT_BYTES && q->type == BM_U8 && !padded && q->channels % STEP_BYTES == 0)
        return x;
    struct bm_word_image_params p = {
        .type = q->type,
        .as_bytes = k->element_bytes == 1,
        .zero = (int32_t)q->zero,
        .batch = padded ? q->batch : 1,
        .rows = padded ? q->in[ROWS] : 1,
        .length = padded ? q->in[COLUMNS] * channels : (int32_t)bm_type_count(&k->n->in[0]->type),
        .first = (int32_t)(q->pad[ROWS] * k->size[COLUMNS] + q->pad[COLUMNS]) * channels,
        .row_step = (int32_t)k->size[COLUMNS] * channels,
        .image_step = k->p.image_step / k->element_bytes,
        .bytes = q->batch * k->p.image_step + plan->isa->vector_bytes,
    };
    struct bm_ref image = bm_ref_scratch(plan, (size_t)p.bytes);
    BM_CALL(plan, word_image, &p, image, x);
    return image;
}

/* Where filter f is: its vector, counted over all groups and blocks, and its lane in that. */
static int64_t vector_of(const struct packing *k, int64_t f, int64_t *lane)
{
    *lane = f % k->p.filters % k->lanes;
    return f / k->p.filters * k->blocks * k->vectors + f % k->p.filters / k->lanes;
}

static int64_t all_lanes(const struct packing *k)
{
    return k->p.groups * k->blocks * k->vectors * k->lanes;
}

static struct bm_ref pack_weights(struct bm_plan *plan, const struct packing *k)
{
    const struct bm_node *weight = k->n->in[BM_QCONV_WEIGHT];
    /* A depthwise weight is the low half of its lane, in either byte order. */
    enum bm_dtype dtype = k->p.kind == BM_DOT_BYTES    ? BM_I8
                          : k->p.kind == BM_DOT_HALVES ? BM_I16
                                                       : BM_I32;
    int64_t size = (int64_t)bm_dtype_size(dtype);
    size_t count = (size_t)(all_lanes(k) * k->p.steps * STEP_BYTES / size);
    void *packed = bm_alloc(plan->ctx, count, (size_t)size);
    for (int64_t f = 0, filters = bm_last_dim(k->n); f < filters; f++) {
        int64_t lane = 0;
        int64_t vector = vector_of(k, f, &lane);
        for (int64_t i = 0; i < k->patch.fan_in; i++) {
            int64_t step = vector / k->vectors * k->p.steps + k->slots[i] / STEP_BYTES;
            int64_t at = (step * k->vectors + vector % k->vectors) * k->lanes + lane;
            bm_store_int(packed, dtype, (at * STEP_BYTES + k->slots[i] % STEP_BYTES) / size,
                         bm_load_int(weight->data, weight->type.dtype, i * filters + f));
        }
    }
    return bm_ref_const(plan, dtype, count, packed);
}

/* An image of bytes is not centred on its zero point, so the bias makes up for that. It may wrap,
 * since the whole sum fits. */
static struct bm_ref pack_stage(struct bm_plan *plan, const struct packing *k)
{
    struct bm_node *const *in = k->n->in;
    const struct bm_node *weight = in[BM_QCONV_WEIGHT];
    int64_t centre = k->element_bytes == 1 ? k->patch.zero + (k->patch.type == BM_I8 ? 128 : 0) : 0;
    size_t count = (size_t)(3 * all_lanes(k));
    int32_t *stage = BM_NEW(plan->ctx, int32_t, count);
    for (int64_t f = 0, filters = bm_last_dim(k->n); f < filters; f++) {
        int64_t bias = bm_load_int(in[BM_QCONV_BIAS]->data, BM_I64, f);
        for (int64_t i = 0; centre && i < k->patch.fan_in; i++)
            bias -= centre * bm_load_int(weight->data, weight->type.dtype, i * filters + f);
        int64_t lane = 0;
        int32_t *vector = stage + vector_of(k, f, &lane) * 3 * k->lanes;
        bm_store_int(vector, BM_I32, lane, bias);
        vector[k->lanes + lane] = (int32_t)bm_load_int(in[BM_QCONV_MULTIPLIER]->data, BM_I32, f);
        vector[2 * k->lanes + lane] = (int32_t)bm_load_int(in[BM_QCONV_SHIFT]->data, BM_I8, f);
    }
    return bm_ref_const(plan, BM_I32, count, stage);
}

bool bm_lower_qconv_vector(struct bm_plan *plan, const struct bm_node *n)
{
    struct packing k = {n, bm_patch_params(n), .p.result = bm_result_params(bm_result_of(n))};
    if (!bm_is_flat(n) || bm_type_count(&n->in[0]->type) == 0 || !choose_kind(&k, plan->isa) ||
        !lay_out_image(&k) || !bm_fits_lanes(plan->ctx, n))
        return false;
    choose_tile(&k, plan->isa);
    find_steps(plan->ctx, &k);
    if (all_lanes(&k) * k.p.steps * STEP_BYTES > BM_MAX_SCRATCH_BYTES)
        return false;
    struct bm_ref image = make_image(plan, &k);
    BM_CALL(plan, qconv_vector, &k.p, bm_ref_of(plan, n), image,
            bm_ref_const(plan, BM_I32, (size_t)k.p.steps, k.offsets), pack_weights(plan, &k),
            pack_stage(plan, &k), plan->overflow);
    return true;
}
