/* Lowering qconv to the kernels for plain C. */
#include "runtime/kernels/qconv_runs.h"

#include "ops/integer/dot_layer.h"

/* Taps join into runs along the window's rows, where they lie together. */
static struct bm_ref find_runs(const struct bm_dot_layer *layer, struct bm_qconv_runs_params *p,
                               bool may_join)
{
    const struct bm_plane_axis *columns = &layer->axis[BM_COLUMNS];
    int64_t taps = layer->axis[BM_ROWS].kernel * columns->kernel;
    int64_t joined = may_join && columns->dilation == 1 ? columns->kernel : 1;
    p->runs = (int32_t)(taps / joined);
    p->length = (int32_t)(layer->channels / p->groups * joined);
    int32_t *offsets = BM_NEW(layer->plan->ctx, int32_t, (size_t)p->runs);
    for (int64_t run = 0; run < p->runs; run++)
        offsets[run] = (int32_t)bm_tap_offset(layer, run * joined);
    return bm_ref_const(layer->plan, BM_I32, (size_t)p->runs, offsets);
}

/* [F / block, length, block], filled out with zeros. */
static struct bm_ref pack_weights(const struct bm_dot_layer *layer, enum bm_dtype dtype,
                                  int64_t length, int64_t block)
{
    int64_t filters = bm_last_dim(layer->n);
    int64_t fan_in = bm_fan_in(layer->n);
    size_t count = (size_t)(bm_round_up(filters, block) * length);
    void *packed = bm_alloc(layer->plan->ctx, count, bm_dtype_size(dtype));
    for (int64_t f = 0; f < filters; f++)
        for (int64_t i = 0, first = f / block * length * block + f % block; i < fan_in; i++)
            bm_store_int(packed, dtype, first + i * block, bm_qconv_weight(layer->n, i, f));
    return bm_ref_const(layer->plan, dtype, count, packed);
}

bool bm_lower_qconv_runs(const struct bm_dot_layer *layer)
{
    struct bm_plan *plan = layer->plan;
    const struct bm_node *n = layer->n;
    bool is_depthwise = bm_is_depthwise(layer);
    int64_t groups = is_depthwise ? 1 : ((const struct bm_conv *)n->attrs)->groups;
    struct bm_qconv_runs_params p = {
        .type = layer->form == BM_IMAGE_HALVES ? BM_I16 : n->in[0]->type.dtype,
        .weight_type = n->in[BM_QCONV_WEIGHT]->type.dtype,
        .pixels = (int32_t)(bm_type_count(&n->type) / bm_last_dim(n)),
        .rows = (int32_t)layer->axis[BM_ROWS].out,
        .columns = (int32_t)layer->axis[BM_COLUMNS].out,
        .image_step = layer->image_step,
        .row_step = layer->row_step,
        .column_step = layer->column_step,
        .groups = (int32_t)groups,
        .group_step = (int32_t)(layer->channels / groups * bm_image_element(layer)),
        .filters = (int32_t)(bm_last_dim(n) / groups),
        .chunks = (int32_t)bm_ceil_div(bm_fan_in(n), BM_PATCH_CHUNK),
        .stage = bm_stage_params(plan->ctx, n),
    };
    if (bm_last_dim(n) * bm_patch_length(&p) > BM_MAX_SCRATCH_BYTES / 2)
        return false;
    struct bm_ref offsets = find_runs(layer, &p, groups == 1 && !is_depthwise);
    int64_t chunk = is_depthwise ? BM_PATCH_CHUNK : BM_RUN_CHUNK;
    struct bm_ref image =
        bm_dot_image(layer, p.length % chunk ? chunk * bm_image_element(layer) : 0);
    struct bm_ref stage = bm_block_stage(
        layer, &(struct bm_filter_blocks){1, bm_last_dim(n), .tile.vectors = 1}, p.stage.scaling);
    if (is_depthwise) {
        BM_CALL(plan, qconv_channels, &p, bm_ref_of(plan, n), image, offsets,
                pack_weights(layer, BM_I16, p.runs, BM_PATCH_CHUNK), stage, plan->overflow,
                bm_dot_share(layer));
        return true;
    }
    int64_t patches =
        (p.pixels < BM_RUN_PIXELS ? 1 : BM_RUN_PIXELS) * bm_patch_length(&p) + BM_RUN_CHUNK;
    BM_CALL(plan, qconv_runs, &p, bm_ref_of(plan, n), image, offsets,
            pack_weights(layer, p.weight_type, bm_patch_length(&p), 1), stage,
            bm_ref_scratch(plan, (size_t)patches * sizeof(int16_t)), plan->overflow,
            bm_dot_share(layer));
    return true;
}
