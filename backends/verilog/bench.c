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
    void *input, *output;
    struct bm_rows inputs, expected;
};

const char *bm_bench_constants(const struct bm_design *design)
{
    const struct bm_netlist *netlist = design->netlist;
    return bm_format(netlist->ctx,
                     "IN_BITS = %d, IN_WORDS = %" PRId64 ", OUT_BITS = %d, OUT_WORDS = %" PRId64
                     ",\n        CYCLES = %" PRId64 ", LATENCY = %" PRId64 ", TIMED = %d",
                     netlist->input.stream->bits, bm_type_count(&netlist->input.type),
                     netlist->output.stream->bits, bm_type_count(&netlist->output.type),
                     design->timing.cycles, design->timing.latency, design->timing.samples);
}

static bool run_noise(struct sampler *s, int quieter)
{
    bm_fill_noise(&s->random, &s->netlist->input.type, quieter, s->input);
    return bm_machine_run(s->machine, (const void *const *)&s->input, &s->output);
}

static void write_words(struct bm_rows *rows, const struct bm_port *port, const void *tensor)
{
    int64_t count = bm_type_count(&port->type);
    g_autofree uint32_t *words = g_new(uint32_t, (size_t)count);
    bm_port_to_stream(port, tensor, words);
    for (int64_t i = 0; i < count; i++) {
        bm_put_field(rows, words[i], port->stream->bits);
        bm_end_row(rows);
    }
}

/* True if it overflows. */
static bool add_sample(struct sampler *s, bool is_loud)
{
    int quietest = is_loud ? 0 : s->netlist->input.stream->bits / 2;
    bool overflow = true;
    for (int quieter = 0; overflow && quieter <= quietest; quieter++)
        overflow = run_noise(s, quieter);
    write_words(&s->inputs, &s->netlist->input, s->input);
    write_words(&s->expected, &s->netlist->output, s->output);
    return overflow;
}

void bm_add_test_bench(struct bm_files *files, const struct bm_design *design, uint64_t seed)
{
    const struct bm_netlist *netlist = design->netlist;
    struct bm_ctx *ctx = netlist->ctx;
    struct sampler s = {
        netlist,
        bm_machine_new(ctx, bm_program_new(ctx, design->raw, &bm_isas[BM_ISA_PORTABLE], true)),
        {seed},
        bm_alloc(ctx, bm_type_bytes(&netlist->input.type), 1),
        bm_alloc(ctx, bm_type_bytes(&netlist->output.type), 1),
        {.text = bm_files_add(files, bm_format(ctx, "%s_tb_inputs.mem", netlist->name))},
        {.text = bm_files_add(files, bm_format(ctx, "%s_tb_expected.mem", netlist->name))},
    };
    bool timed_overflow = false;
    bool stalled_overflow = false;
    for (int i = 0; i < design->timing.samples; i++)
        timed_overflow |= add_sample(&s, false);
    for (int i = 1; i <= BM_STALLED_SAMPLES; i++)
        stalled_overflow |= add_sample(&s, i == BM_STALLED_SAMPLES);

    uint32_t dice = (uint32_t)bm_random_bits(&s.random) | 1;
    bm_append_template(bm_files_add_guarded(files, bm_format(ctx, "%s_tb.v", netlist->name)),
                       "backends/verilog/templates/tb.v.in", "NAME", netlist->name, "TOP",
                       bm_top_module(netlist), "CONSTANTS", bm_bench_constants(design), "STALLED",
                       bm_format(ctx, "%d", BM_STALLED_SAMPLES), "TIMED_OVERFLOW",
                       timed_overflow ? "1" : "0", "STALLED_OVERFLOW", stalled_overflow ? "1" : "0",
                       "SEED", bm_format(ctx, "%" PRIu32, dice), NULL);
}
