/* Samples for the test bench.
 *
 * Noise over a port's whole range saturates most networks, and saturated words hide faults. So each
 * sample is the loudest noise that does not overflow, except the last, which is as loud as can be.
 */
#include "backends/verilog/bench.h"

#include <inttypes.h>

#include "backends/verilog/port.h"
#include "backends/verilog/print.h"
#include "base/text.h"
#include "exec/noise.h"
#include "exec/program.h"

struct sampler {
    const struct bm_netlist *netlist;
    struct bm_machine *machine;
    struct bm_random random;
    void **tensors; /* for each port */
    struct bm_rows inputs, expected;
};

const char *bm_bench_timing(const struct bm_design *design)
{
    return bm_format(design->netlist->ctx,
                     "CYCLES = %" PRId64 ", LATENCY = %" PRId64 ", TIMED = %d",
                     design->timing.cycles, design->timing.latency, design->timing.samples);
}

static bool run_noise(struct sampler *s, int quieter)
{
    for (int i = 0; i < s->netlist->n_inputs; i++) {
        const struct bm_type *type = &s->netlist->inputs[i].type;
        bm_fill_noise(&s->random, type, MIN(quieter, (int)type->word.bits / 2), s->tensors[i]);
    }
    return bm_machine_run(s->machine, (const void *const *)s->tensors,
                          s->tensors + s->netlist->n_inputs);
}

static void write_beats(struct bm_rows *rows, const struct bm_port *port, const void *tensor)
{
    int64_t count = bm_type_count(&port->type);
    g_autofree uint32_t *words = g_new(uint32_t, (size_t)count);
    bm_port_to_stream(port, tensor, words);
    for (int64_t i = 0; i < count; i++) {
        bm_put_field(rows, words[i], port->stream->bits);
        if ((i + 1) % port->stream->words == 0)
            bm_end_row(rows);
    }
}

/* True if it overflows. */
static bool add_sample(struct sampler *s, bool is_loud)
{
    const struct bm_netlist *netlist = s->netlist;
    int quietest = 0;
    for (int i = 0; !is_loud && i < netlist->n_inputs; i++)
        quietest = MAX(quietest, netlist->inputs[i].stream->bits / 2);
    bool overflow = true;
    for (int quieter = 0; overflow && quieter <= quietest; quieter++)
        overflow = run_noise(s, quieter);
    for (int i = 0; i < bm_port_count(netlist); i++)
        write_beats(i < netlist->n_inputs ? &s->inputs : &s->expected, bm_port_at(netlist, i),
                    s->tensors[i]);
    return overflow;
}

/* The pieces of the bench that depend on the ports. */
struct wiring {
    GString *pins, *spare, *sizes;
};

/* Adds the inputs or the outputs, and returns their constants. */
static const char *wire_side(const struct bm_netlist *netlist, bool is_output, struct wiring *w)
{
    static const char *const pins[] = {"valid", "ready", "last"};
    int first = is_output ? netlist->n_inputs : 0;
    int count = is_output ? netlist->n_outputs : netlist->n_inputs;
    char side = is_output ? 'm' : 's';
    int widest = 0;
    int64_t beats = 0;
    for (int i = 0; i < count; i++)
        widest = MAX(widest, bm_port_width(bm_port_at(netlist, first + i)));
    for (int i = 0; i < count; i++) {
        const struct bm_port *port = bm_port_at(netlist, first + i);
        int width = bm_port_width(port);
        g_string_append_printf(w->pins, ",\n        .%s_tdata(%c_data[%d+:%d])", port->prefix, side,
                               i * widest, width);
        for (size_t k = 0; k < G_N_ELEMENTS(pins); k++)
            g_string_append_printf(w->pins, ",%s.%s_t%s(%c_%s[%d])", k == 1 ? "\n        " : " ",
                                   port->prefix, pins[k], side, pins[k], i);
        if (is_output && width < widest)
            g_string_append_printf(w->spare, "    assign m_data[%d+:%d] = 0;\n", i * widest + width,
                                   widest - width);
        g_string_append_printf(
            w->sizes, "        start[%d] = %" PRId64 ";\n        beats[%d] = %" PRId64 ";\n",
            first + i, beats, first + i, bm_port_beats(port));
        beats += bm_port_beats(port);
    }
    const char *way = is_output ? "OUT" : "IN";
    return bm_format(netlist->ctx, "%sPUTS = %d, %s_BITS = %d, %s_BEATS = %" PRId64, way, count,
                     way, widest, way, beats);
}

void bm_add_test_bench(struct bm_files *files, const struct bm_design *design, uint64_t seed)
{
    const struct bm_netlist *netlist = design->netlist;
    struct bm_ctx *ctx = netlist->ctx;
    struct sampler s = {
        netlist,
        bm_machine_new(ctx, bm_program_new(ctx, design->raw, &bm_isas[BM_ISA_PORTABLE], true)),
        {seed},
        BM_NEW(ctx, void *, (size_t)bm_port_count(netlist)),
        {.text = bm_files_add(files, bm_format(ctx, "%s_tb_inputs.mem", netlist->name))},
        {.text = bm_files_add(files, bm_format(ctx, "%s_tb_expected.mem", netlist->name))},
    };
    for (int i = 0; i < bm_port_count(netlist); i++)
        s.tensors[i] = bm_alloc(ctx, bm_type_bytes(&bm_port_at(netlist, i)->type), 1);
    bool timed_overflow = false;
    bool stalled_overflow = false;
    for (int i = 0; i < design->timing.samples; i++)
        timed_overflow |= add_sample(&s, false);
    for (int i = 1; i <= BM_STALLED_SAMPLES; i++)
        stalled_overflow |= add_sample(&s, i == BM_STALLED_SAMPLES);

    struct wiring w = {bm_string(ctx), bm_string(ctx), bm_string(ctx)};
    const char *inputs = wire_side(netlist, false, &w);
    const char *outputs = wire_side(netlist, true, &w);
    uint32_t dice = (uint32_t)bm_random_bits(&s.random) | 1;
    bm_append_template(bm_files_add_guarded(files, bm_format(ctx, "%s_tb.v", netlist->name)),
                       "backends/verilog/templates/tb.v.in", "NAME", netlist->name, "TOP",
                       bm_top_module(netlist), "TIMING", bm_bench_timing(design), "INPUTS", inputs,
                       "OUTPUTS", outputs, "PINS", w.pins->str, "SPARE", w.spare->str, "SIZES",
                       w.sizes->str, "STALLED", bm_format(ctx, "%d", BM_STALLED_SAMPLES),
                       "TIMED_OVERFLOW", timed_overflow ? "1" : "0", "STALLED_OVERFLOW",
                       stalled_overflow ? "1" : "0", "SEED", bm_format(ctx, "%" PRIu32, dice),
                       NULL);
}
