/* Where windows lie in a padded stream, and the delay lines that set their pixels side by side. */
#include "backends/verilog/layer.h"

/* One spatial axis of a padded input, in pixels. */
struct axis {
    int64_t size, windows, stride;
    int64_t taps, dilation;
    int64_t extent; /* of a window */
};

static int axes_of(const struct bm_node *n)
{
    return ((const struct bm_window *)n->attrs)->kernel.n;
}

static struct axis axis_of(const struct bm_node *n, int i)
{
    const struct bm_window *w = n->attrs;
    return (struct axis){
        .size = w->pad_before.v[i] + n->in[0]->type.dim[i + 1] + w->pad_after.v[i],
        .windows = n->type.dim[i + 1],
        .stride = w->stride.v[i],
        .taps = w->kernel.v[i],
        .dilation = w->dilation.v[i],
        .extent = (w->kernel.v[i] - 1) * w->dilation.v[i] + 1,
    };
}

/* With pixels abreast, one window stands for them all, and what lies between windows is gone. */
static struct axis abreast(struct axis a, int64_t pixels)
{
    a.windows /= pixels;
    a.stride = MIN(a.stride * pixels, a.extent);
    a.size = (a.windows - 1) * a.stride + a.extent;
    return a;
}

struct bm_frame bm_frame_of(const struct bm_node *n, int64_t depth, int64_t pixels)
{
    struct bm_frame frame = {.period = depth, .span = depth};
    for (int i = axes_of(n) - 1; i >= 0; i--) {
        struct axis a = axis_of(n, i);
        if (pixels > 1 && i == axes_of(n) - 1)
            a = abreast(a, pixels);
        bm_levels_add(&frame.taps, a.taps, frame.period * a.dilation);
        bm_levels_add(&frame.positions, a.windows, frame.period * a.stride);
        frame.span += (a.extent - 1) * frame.period;
        frame.period *= a.size;
    }
    frame.windows = n->type.dim[0] * bm_levels_steps(&frame.positions);
    frame.beats = n->type.dim[0] * frame.period;
    return frame;
}

struct bm_frame bm_frame_of_rows(int64_t beats, int64_t span)
{
    assert(span > 0);
    return (struct bm_frame){.period = span, .windows = beats / span, .beats = beats, .span = span};
}

/* The parameters of bm_taps, with `gap` in places; and the beats of a sample. */
struct line {
    int64_t taps, gap, unit, count, last, period, kept;
    int64_t beats;
};

static struct bm_instance *add_taps(const struct bm_stage *stage, const struct bm_stream *in,
                                    const struct line *line, int bits, int words)
{
    struct bm_netlist *netlist = stage->netlist;
    int64_t first = (line->taps - 1) * line->gap;
    struct bm_instance *taps = bm_stage_instance(stage, "taps", in, bits, words);
    taps->cycles = line->beats;
    taps->table_bits = first * line->unit * in->words * in->bits;
    bm_set_parameter(netlist, taps, "BITS", in->bits);
    bm_set_parameter(netlist, taps, "WORDS", in->words);
    bm_set_parameter(netlist, taps, "TAPS", line->taps);
    bm_set_parameter(netlist, taps, "GAP", line->gap * line->unit);
    bm_set_parameter(netlist, taps, "UNIT", line->unit);
    bm_set_parameter(netlist, taps, "COUNT", line->count);
    bm_set_parameter(netlist, taps, "FIRST", first);
    bm_set_parameter(netlist, taps, "LAST", line->last);
    bm_set_parameter(netlist, taps, "PERIOD", line->period);
    bm_set_parameter(netlist, taps, "KEPT", line->kept);

    uint8_t *gives = BM_NEW(netlist->ctx, uint8_t, (size_t)(line->count * line->unit));
    for (int64_t place = first; place <= line->last; place++)
        memset(gives + place * line->unit, (place - first) % line->period < line->kept,
               (size_t)line->unit);
    taps->rhythm.gives = gives;
    taps->rhythm.n_gives = line->count * line->unit;
    return taps;
}

/* The last pixel that any window reads. */
static int64_t last_read(struct axis a)
{
    return (a.windows - 1) * a.stride + a.extent - 1;
}

const struct bm_stream *bm_pixels_abreast(const struct bm_stage *stage, const struct bm_stream *in,
                                          int64_t pixels)
{
    if (pixels == 1)
        return in;
    const struct bm_node *n = stage->node;
    struct axis a = axis_of(n, axes_of(n) - 1);
    int64_t depth = bm_last_dim(n->in[0]) / in->words;
    struct line line = {.taps = pixels,
                        .gap = a.stride,
                        .unit = depth,
                        .count = a.size,
                        .last = last_read(a),
                        .period = pixels * a.stride,
                        .kept = abreast(a, pixels).stride,
                        .beats = bm_frame_of(n, depth, 1).beats};
    return add_taps(stage, in, &line, (int)pixels * in->bits, in->words)->out;
}

/* The outermost axis goes first, so that only its taps take whole rows of memory. */
const struct bm_stream *bm_whole_windows(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_node *n = stage->node;
    struct bm_frame frame = bm_frame_of(n, 1, 1);
    struct line line = {.unit = frame.period, .beats = frame.beats};
    for (int i = 0; i < axes_of(n); i++) {
        struct axis a = axis_of(n, i);
        line = (struct line){a.taps,       a.dilation, line.unit / a.size, a.size,
                             last_read(a), a.stride,   .kept = 1,          line.beats};
        if (a.taps > 1 || a.windows < a.size)
            in = add_taps(stage, bm_whole_beats(stage->netlist, in), &line, in->bits,
                          in->words * (int)a.taps)
                     ->out;
        line.beats = line.beats / a.size * a.windows;
    }
    return in;
}
