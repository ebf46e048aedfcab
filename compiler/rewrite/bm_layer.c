/* A BM layer's changes of stage. Each keeps what the layer computes, as nearly as it can. */
#include "rewrite/bm_layer.h"

#include "runtime/kernels/snap.h"

/* Of the sum, in bmconv. Above the upper one, floats could not follow the rounding. */
enum { MIN_SHIFT = -7, MAX_SHIFT = 7 };

/* The largest branch that was seen may pass the exp table's end by this factor. */
static const float TOLERATED_EXCESS = 1.15F;

static ptrdiff_t places_per_filter(const struct bm_layer *layer)
{
    return bm_type_span(&layer->log_weight->type, 1, 4);
}

struct bm_weight_place bm_layer_place(const struct bm_layer *layer, int filter, int index)
{
    int groups = (int)((const struct bm_conv *)layer->source->attrs)->groups;
    int fan_in = (int)bm_fan_in(layer->source);
    int channels = bm_channels_of(layer->source->in[0]) / groups;
    return (struct bm_weight_place){index / fan_in, index % fan_in / channels,
                                    filter / (layer->filters / groups) * channels +
                                        index % channels};
}

/* Forgets the optimiser's averages, after a change of scale. */
static void restart(struct bm_parameter *p)
{
    size_t bytes = bm_type_bytes(&p->type);
    memset(p->mean, 0, bytes);
    memset(p->square, 0, bytes);
    p->steps = 0;
}

static void scale_filter(struct bm_layer *layer, int filter, float factor)
{
    ptrdiff_t places = places_per_filter(layer);
    float *w = layer->log_weight->value + filter * places;
    for (ptrdiff_t i = 0; i < places; i++)
        w[i] = fmaxf(w[i] + log2f(factor), BM_NO_WEIGHT);
}

void bm_layer_choose_units(struct bm_layer *layer, const struct bm_observation *seen)
{
    struct bm_real_range x = bm_channels_range(seen->in, bm_channels_of(layer->source->in[0]));
    struct bm_real_range y = bm_channels_range(seen->out, layer->filters);
    layer->input_unit = x.max > x.min ? (float)fmax(x.max, -x.min) : 1;
    float least = y.max > y.min ? 1e-3F * (float)(y.max - y.min) : 1; /* for dead filters */
    for (int f = 0; f < layer->filters; f++)
        layer->unit[f] = fmaxf(seen->out[f].deviation, least);
}

void bm_layer_normalise(struct bm_ctx *ctx, struct bm_layer *layer,
                        const struct bm_observation *seen)
{
    g_autofree float *unit = g_memdup2(layer->unit, (size_t)layer->filters * sizeof *unit);
    float input_unit = layer->input_unit;
    bm_layer_choose_units(layer, seen);
    for (int f = 0; f < layer->filters; f++)
        scale_filter(layer, f, unit[f] / layer->unit[f] * layer->input_unit / input_unit);
    restart(layer->log_weight);
    restart(layer->bias);
    layer->stage = BM_NORMALISED;
    layer->gain = bm_parameter_new(ctx, layer->bias->type, NULL);
    layer->mean = bm_parameter_new(ctx, layer->bias->type, NULL);
    layer->variance = bm_parameter_new(ctx, layer->bias->type, NULL);
    layer->gain->rate = layer->bias->rate = BM_LINEAR_RATE;
    for (int f = 0; f < layer->filters; f++) {
        layer->gain->value[f] = seen->out[f].deviation / layer->unit[f];
        layer->bias->value[f] = seen->out[f].mean / layer->unit[f];
        layer->variance->value[f] = 1;
    }
}

static void swap_signs(struct bm_layer *layer, int filter)
{
    ptrdiff_t half = places_per_filter(layer) / 2;
    int32_t *index = layer->index + 2 * half * filter;
    float *w = layer->log_weight->value + 2 * half * filter;
    for (ptrdiff_t i = 0; i < half; i++) {
        int32_t first_index = index[i];
        float first_weight = w[i];
        index[i] = index[half + i];
        w[i] = w[half + i];
        index[half + i] = first_index;
        w[half + i] = first_weight;
    }
}

void bm_layer_fold(struct bm_layer *layer)
{
    layer->stage = BM_PLAIN;
    for (int f = 0; f < layer->filters; f++) {
        float factor = layer->gain->value[f] / sqrtf(layer->variance->value[f] + BM_NORM_EPSILON);
        layer->bias->value[f] -= factor * layer->mean->value[f];
        scale_filter(layer, f, fabsf(factor));
        if (factor < 0)
            swap_signs(layer, f);
    }
    restart(layer->log_weight);
    restart(layer->bias);
}

/* The finest power of two that a filter's branches can count in, and not saturate on the inputs
 * that were seen. */
static float finest_unit(const struct bm_layer *layer, int filter, const struct bm_channel_seen *in)
{
    ptrdiff_t places = places_per_filter(layer);
    float top = 0x1p-60F;
    for (ptrdiff_t i = filter * places; i < (filter + 1) * places; i++) {
        struct bm_weight_place place = bm_layer_place(layer, filter, layer->index[i]);
        float part = place.part ? -in[place.channel].min : in[place.channel].max;
        top = fmaxf(top, part / layer->input_unit * exp2f(layer->log_weight->value[i]));
    }
    return exp2f(
        ceilf(log2f(top * layer->unit[filter] / (TOLERATED_EXCESS * bm_layer_ceiling(layer)))));
}

void bm_layer_round(struct bm_layer *layer, const struct bm_observation *seen)
{
    g_autofree float *finest = g_new0(float, (size_t)layer->filters);
    float *scale = &layer->output.word.scale, input_unit = layer->input.word.scale;
    for (int f = 0; f < layer->filters; f++) {
        finest[f] = finest_unit(layer, f, seen->in);
        if (layer->output.word.bits > 8)
            *scale = fmaxf(*scale, ldexpf(finest[f], MIN_SHIFT));
    }
    float growth = 0; /* of the biases' numbers, in octaves */
    for (int f = 0; f < layer->filters; f++) {
        float unit = CLAMP(finest[f], ldexpf(*scale, -MAX_SHIFT), ldexpf(*scale, -MIN_SHIFT));
        float factor = layer->unit[f] / unit;
        scale_filter(layer, f, factor * input_unit / layer->input_unit);
        layer->bias->value[f] *= factor;
        layer->unit[f] = unit;
        growth += log2f(factor) / (float)layer->filters;
    }
    layer->input_unit = input_unit;
    layer->bias->rate *= exp2f(growth);
    layer->stage = BM_ROUNDED;
    restart(layer->bias);
}

static struct bm_node *log_table(struct bm_graph *g, int octave)
{
    uint8_t *table = BM_NEW(g->ctx, uint8_t, 256);
    for (int part = 1; part < 256; part++)
        table[part] = (uint8_t)(lround(octave * (log2(part) + BM_GAIN_OCTAVES)));
    return bm_const(g, BM_TYPE(BM_U8, 256), table);
}

static struct bm_node *exp_table(struct bm_graph *g, int octave)
{
    int entries = BM_EXP_OCTAVES * octave;
    uint8_t *table = BM_NEW(g->ctx, uint8_t, (size_t)entries);
    for (int code = 1; code < entries; code++)
        table[code] = (uint8_t)lround(exp2((double)code / octave));
    return bm_const(g, BM_TYPE(BM_U8, entries), table);
}

/* As snap rounds it. */
static float snapped(float steps, float low, float high)
{
    return fminf(fmaxf(floorf(steps + BM_SNAP_HALF), low), high);
}

/* A weight so small that the largest input gives the exp table's 0 is dropped. */
static struct bm_node *weight_codes(struct bm_graph *g, const struct bm_layer *layer)
{
    struct bm_type type = layer->log_weight->type;
    type.dtype = BM_U8;
    uint8_t *codes = BM_NEW(g->ctx, uint8_t, bm_type_bytes(&type));
    float octave = (float)layer->octave, low = -BM_EXP_OCTAVES * octave,
          high = BM_GAIN_OCTAVES * octave;
    for (size_t i = 0; i < bm_type_bytes(&type); i++) {
        float steps = snapped(octave * layer->log_weight->value[i], low, high);
        codes[i] = steps == low ? BM_DROPPED : (uint8_t)(high - steps);
    }
    return bm_const(g, type, codes);
}

struct bm_node *bm_layer_integer(struct bm_graph *g, const struct bm_layer *layer,
                                 struct bm_node *x)
{
    assert(layer->stage == BM_ROUNDED);
    int32_t *bias = BM_NEW(g->ctx, int32_t, (size_t)layer->filters);
    int8_t *shift = BM_NEW(g->ctx, int8_t, (size_t)layer->filters);
    for (int f = 0; f < layer->filters; f++) {
        bias[f] = (int32_t)snapped(layer->bias->value[f], -BM_MAX_BIAS, BM_MAX_BIAS);
        shift[f] = (int8_t)ilogbf(layer->output.word.scale / layer->unit[f]);
    }
    struct bm_type index_type = layer->log_weight->type;
    index_type.dtype = BM_I32;
    g->loc = layer->source->loc;
    struct bm_node *in[BM_BMCONV_INPUTS];
    in[BM_BMCONV_X] = BM_ADD(g, &bm_op_quantize, &layer->input, x);
    in[BM_BMCONV_INDEX] = bm_const(g, index_type, layer->index);
    in[BM_BMCONV_WEIGHT] = weight_codes(g, layer);
    in[BM_BMCONV_BIAS] = bm_const(g, BM_TYPE(BM_I32, layer->filters), bias);
    in[BM_BMCONV_SHIFT] = bm_const(g, BM_TYPE(BM_I8, layer->filters), shift);
    in[BM_BMCONV_LOG] = log_table(g, layer->octave);
    in[BM_BMCONV_EXP] = exp_table(g, layer->octave);
    struct bm_integer_conv attrs = {*(const struct bm_conv *)layer->source->attrs, layer->output};
    struct bm_node *words = bm_add(g, &bm_op_bmconv, &attrs, BM_BMCONV_INPUTS, in);
    return BM_ADD(g, &bm_op_dequantize, NULL, words);
}
