/* Each layer's padded input and its result become outputs, and are read after every batch. */
#include "rewrite/bm_observe.h"

#include "base/random.h"
#include "exec/program.h"
#include "ops/layer/window.h"
#include "ops/move/move.h"
#include "passes/pipeline.h"

enum { BATCHES = 16, MOST_PATCHES = 1 << 13, MOST_PATCH_VALUES = 1 << 24 };

/* The positions of a grid of `count` points along each axis, `step` apart, in `layer`'s input. */
static int32_t *grid(struct bm_ctx *ctx, const struct bm_node *layer, const int64_t *count,
                     struct bm_ints step, int *total)
{
    const struct bm_window *w = layer->attrs;
    *total = 1;
    for (int axis = 0; axis < step.n; axis++)
        *total *= (int)count[axis];
    int32_t *positions = BM_NEW(ctx, int32_t, (size_t)*total);
    for (int i = 0; i < *total; i++) {
        int64_t rest = i, stride = 1;
        for (int axis = step.n - 1; axis >= 0; axis--) {
            positions[i] += (int32_t)(rest % count[axis] * step.v[axis] * stride);
            rest /= count[axis];
            stride *=
                w->pad_before.v[axis] + layer->in[0]->type.dim[1 + axis] + w->pad_after.v[axis];
        }
    }
    return positions;
}

struct bm_positions bm_positions_of(struct bm_ctx *ctx, const struct bm_node *layer)
{
    const struct bm_window *w = layer->attrs;
    struct bm_positions windows;
    windows.origin = grid(ctx, layer, layer->type.dim + 1, w->stride, &windows.pixels);
    windows.tap = grid(ctx, layer, w->kernel.v, w->dilation, &windows.taps);
    const int64_t *size = layer->in[0]->type.dim + 1;
    windows.input = grid(ctx, layer, size, bm_ints_filled(ctx, w->kernel.n, 1), &windows.inputs);
    int64_t first = 0, padded = 1;
    for (int axis = 0; axis < w->kernel.n; axis++) {
        int64_t extent = w->pad_before.v[axis] + size[axis] + w->pad_after.v[axis];
        first = first * extent + w->pad_before.v[axis];
        padded *= extent;
    }
    windows.padded = (int)padded;
    for (int i = 0; i < windows.inputs; i++)
        windows.input[i] += (int32_t)first;
    return windows;
}

static struct bm_node *pad_for(struct bm_graph *g, const struct bm_node *layer, struct bm_node *x)
{
    const struct bm_window *w = layer->attrs;
    int64_t before[BM_MAX_RANK] = {0}, after[BM_MAX_RANK] = {0};
    for (int i = 0; i < w->kernel.n; i++) {
        before[1 + i] = w->pad_before.v[i];
        after[1 + i] = w->pad_after.v[i];
    }
    struct bm_pad amounts = {.before = {x->type.rank, before}, .after = {x->type.rank, after}};
    return bm_pad(g, x, bm_scalar(g, BM_F32, 0), amounts);
}

struct bm_real_range bm_channels_range(const struct bm_channel_seen *channels, int64_t count)
{
    struct bm_real_range range = {0, 0};
    for (int64_t c = 0; c < count; c++)
        range = (struct bm_real_range){fmin(range.min, channels[c].min),
                                       fmax(range.max, channels[c].max)};
    return range;
}

/* `sums` has each channel's sum and sum of squares, over the batches so far. */
static void tally(struct bm_channel_seen *channels, double *sums, int batch,
                  const struct bm_node *n, const float *values)
{
    ptrdiff_t count = bm_channels_of(n);
    int64_t rows = bm_type_count(&n->type) / count;
    for (int64_t row = 0; row < rows; row++, values += count) {
        for (ptrdiff_t c = 0; c < count; c++) {
            channels[c].min = MIN(channels[c].min, values[c]);
            channels[c].max = MAX(channels[c].max, values[c]);
            sums[2 * c] += values[c];
            sums[2 * c + 1] += (double)values[c] * values[c];
        }
    }
    for (ptrdiff_t c = 0; c < count; c++) {
        double seen = (double)rows * (batch + 1), mean = sums[2 * c] / seen;
        channels[c].mean = (float)mean;
        channels[c].deviation = (float)sqrt(fmax(sums[2 * c + 1] / seen - mean * mean, 0));
    }
}

static void take_patches(const struct bm_observation *o, const struct bm_positions *windows,
                         int batch, const float *x, struct bm_random *random)
{
    ptrdiff_t channels = bm_channels_of(o->x), count = o->n_patches;
    int64_t sample_size = bm_type_span(&o->x->type, 1, o->x->type.rank);
    const ptrdiff_t run = BM_PATCH_BLOCK / BATCHES; /* every block has patches of every batch */
    for (ptrdiff_t i = 0; i < count / BATCHES; i++) {
        ptrdiff_t p = i / run * BM_PATCH_BLOCK + batch * run + i % run;
        const float *window = x + i % o->x->type.dim[0] * sample_size;
        window += windows->origin[bm_random_below(random, (uint32_t)windows->pixels)] * channels;
        for (ptrdiff_t t = 0; t < windows->taps; t++)
            for (ptrdiff_t c = 0; c < channels; c++)
                o->patches[(t * channels + c) * count + p] = window[windows->tap[t] * channels + c];
    }
}

void bm_draw_input(const struct bm_calibration *c, const struct bm_type *type, void *input,
                   struct bm_random *random)
{
    if (c->samples) {
        size_t bytes = bm_type_bytes(type) / (size_t)type->dim[0];
        for (size_t i = 0; i < (size_t)type->dim[0]; i++)
            bm_sample_fill(c->samples, (int)bm_random_below(random, (uint32_t)c->samples->count),
                           (char *)input + i * bytes);
        return;
    }
    assert(c->has_input_range);
    float low = c->input_min, high = c->input_max;
    for (int64_t i = 0, count = bm_type_count(type); i < count; i++)
        bm_store_real(input, type->dtype, i, low + (high - low) * bm_random_uniform(random));
}

static void run_batches(struct bm_ctx *scratch, const struct bm_graph *g,
                        const struct bm_calibration *calibration, ptrdiff_t count,
                        const struct bm_observation *observations)
{
    struct bm_machine *machine = bm_machine_new(scratch, bm_program_new(scratch, g, g->isa, false));
    void **inputs = bm_new_inputs(scratch, g, 1), **outputs = bm_new_outputs(scratch, g, 1);
    struct bm_positions *windows = BM_NEW(scratch, struct bm_positions, (size_t)count);
    double **sums = BM_NEW(scratch, double *, 2 * (size_t)count);
    for (ptrdiff_t i = 0; i < count; i++)
        if (observations[i].n_patches)
            windows[i] = bm_positions_of(scratch, observations[i].layer);
    for (ptrdiff_t i = 0; i < 2 * count; i++)
        sums[i] = BM_NEW(scratch, double, 2 * (size_t)bm_channels_of(g->outputs[i].node));

    struct bm_random random = {calibration->seed};
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int i = 0; i < g->n_inputs; i++)
            bm_draw_input(calibration, &g->inputs[i]->type, inputs[i], &random);
        bm_machine_run(machine, (const void *const *)inputs, outputs);
        for (ptrdiff_t i = 0; i < count; i++) {
            const struct bm_observation *o = &observations[i];
            if (o->x)
                tally(o->in, sums[2 * i], batch, o->x, outputs[2 * i]);
            tally(o->out, sums[2 * i + 1], batch, o->y, outputs[2 * i + 1]);
            if (o->n_patches)
                take_patches(o, &windows[i], batch, outputs[2 * i], &random);
        }
    }
}

static bool is_finite(const struct bm_channel_seen *channels, int count)
{
    for (int c = 0; c < count; c++)
        if (!isfinite(channels[c].mean))
            return false;
    return true;
}

/* Gives the observation its two outputs, and room for what is seen. False after an error. */
static bool watch(struct bm_ctx *ctx, struct bm_graph *g, struct bm_observation *o)
{
    struct bm_node *x =
        o->x ? o->x = pad_for(g, o->layer, o->x) : bm_const_fill(g, BM_TYPE(BM_F32, 1), 0);
    if (!x || !o->y)
        return false;
    bm_add_output(g, bm_format(ctx, "x%d", g->n_outputs), x);
    bm_add_output(g, bm_format(ctx, "y%d", g->n_outputs), o->y);
    o->in = BM_NEW(ctx, struct bm_channel_seen, (size_t)bm_channels_of(x));
    o->out = BM_NEW(ctx, struct bm_channel_seen, (size_t)bm_channels_of(o->y));
    if (o->n_patches) {
        int64_t inputs = bm_fan_in(o->layer) * ((const struct bm_conv *)o->layer->attrs)->groups;
        o->patches = BM_NEW(ctx, float, (size_t)(inputs * o->n_patches));
    }
    return true;
}

int bm_patches_for(const struct bm_node *layer)
{
    int64_t inputs = bm_fan_in(layer) * ((const struct bm_conv *)layer->attrs)->groups;
    int64_t there_are = BATCHES * bm_type_span(&layer->type, 0, layer->type.rank - 1);
    int64_t count = MIN(MIN(there_are, MOST_PATCHES), MOST_PATCH_VALUES / inputs);
    return (int)MAX(count / BM_PATCH_BLOCK, 1) * BM_PATCH_BLOCK;
}

bool bm_observe(struct bm_ctx *ctx, struct bm_graph *g, const struct bm_calibration *calibration,
                int count, struct bm_observation *observations)
{
    g->n_outputs = 0;
    for (struct bm_observation *o = observations; o < observations + count; o++)
        if (!watch(ctx, g, o))
            return false;
    bm_sweep(g);
    struct bm_ctx *scratch = bm_ctx_new();
    const struct bm_graph *fitted = bm_for_cpu(scratch, g, bm_host_isa());
    bool ok = fitted != NULL;
    if (ok)
        run_batches(scratch, fitted, calibration, count, observations);
    bm_ctx_close(scratch, ctx);
    for (const struct bm_observation *o = observations; ok && o < observations + count; o++)
        if (!is_finite(o->out, bm_channels_of(o->y)))
            ok = bm_error(ctx, &o->layer->loc, "this layer gives values that are not finite");
    return ok;
}
