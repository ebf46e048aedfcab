/* Running a design in Verilator: built once, then a share of the samples on each core. */
#include "backends/verilog/simulate.h"

#include <inttypes.h>

#include "backends/verilog/bench.h"
#include "backends/verilog/folder.h"
#include "backends/verilog/port.h"
#include "backends/verilog/print.h"
#include "base/process.h"
#include "base/text.h"

/* Fewer samples than this are not worth a process of their own, and would hardly overlap. */
enum { LEAST_SHARE = 16 };

enum { USUAL_PASSES = 100 };

struct simulation {
    const struct bm_netlist *netlist;
    const char *folder;
    uint64_t seed;
    const struct bm_vectors *vectors;
    bool *overflow;
    int shares;
    struct bm_ctx **contexts; /* one for each share */
};

static const char *describe_ports(struct bm_ctx *ctx, const struct bm_port *ports, int count)
{
    GString *text = bm_string(ctx);
    int64_t start = 0;
    for (const struct bm_port *port = ports; port < ports + count; port++) {
        g_string_append_printf(text, "        PORT(%s, %d, %d, %" PRId64 ", %" PRId64 "),\n",
                               port->prefix, port->stream->bits, port->stream->words,
                               bm_type_count(&port->type), start);
        start += bm_type_count(&port->type);
    }
    return text->str;
}

void bm_add_harness(struct bm_files *files, const struct bm_design *design)
{
    const struct bm_netlist *netlist = design->netlist;
    bm_append_template(bm_files_add(files, BM_HARNESS ".cpp"),
                       "backends/verilog/templates/harness.cpp.in", "TIMING",
                       bm_bench_timing(design), "INPUTS",
                       describe_ports(netlist->ctx, netlist->inputs, netlist->n_inputs), "OUTPUTS",
                       describe_ports(netlist->ctx, netlist->outputs, netlist->n_outputs), NULL);
}

bool bm_verilate_harness(const struct bm_design *design, const char *folder, int passes)
{
    struct bm_ctx *ctx = design->netlist->ctx;
    /* Each C++ file costs a second of headers, so only a huge design is split into several.
     * Verilator's makefile refuses a CURDIR with a space in it, though its paths are relative. */
    /* clang-format off */
    const char *const argv[] = {
        "verilator", "--cc", "--exe", "--build", "-j", bm_format(ctx, "%d", bm_cores()),
        "-O3", "-Wno-fatal", "--x-assign", "fast", "--x-initial", "unique",
        "--output-split", "500000", "--output-split-cfuncs", "1000",
        "--converge-limit", bm_format(ctx, "%d", passes),
        "--prefix", "Vdesign", "--Mdir", "build", "-o", "harness",
        "-MAKEFLAGS", "CURDIR=. OPT_FAST=-O1 OPT_SLOW=-O0 OPT_GLOBAL=-O1",
        bm_format(ctx, "%s.v", design->netlist->name), bm_format(ctx, "%s.cpp", BM_HARNESS), NULL};
    /* clang-format on */
    return bm_spawn(ctx, folder, argv, "verilator");
}

static size_t words_of(const struct bm_port *ports, int count)
{
    int64_t words = 0;
    for (int i = 0; i < count; i++)
        words += bm_type_count(&ports[i].type);
    return (size_t)words;
}

static bool write_inputs(struct bm_ctx *ctx, const struct simulation *s, const char *file,
                         size_t first, size_t count)
{
    const struct bm_netlist *netlist = s->netlist;
    size_t total = count * words_of(netlist->inputs, netlist->n_inputs);
    uint32_t *words = BM_NEW(ctx, uint32_t, total);
    uint32_t *next = words;
    for (size_t run = first; run < first + count; run++) {
        for (int i = 0; i < netlist->n_inputs; i++) {
            const struct bm_port *port = &netlist->inputs[i];
            const char *tensors = s->vectors->inputs[i];
            bm_port_to_stream(port, tensors + run * bm_type_bytes(&port->type), next);
            next += bm_type_count(&port->type);
        }
    }
    return bm_write_file(ctx, bm_join_path(ctx, s->folder, file), words, total * sizeof *words);
}

static void read_results(struct bm_ctx *ctx, const struct simulation *s, const char *file,
                         size_t first, size_t count)
{
    const struct bm_netlist *netlist = s->netlist;
    size_t size = 0;
    const char *bytes = bm_read_file(ctx, bm_join_path(ctx, s->folder, file), &size);
    if (!bytes)
        return;
    if (size != count * (words_of(netlist->outputs, netlist->n_outputs) + 1) * sizeof(uint32_t)) {
        bm_error(ctx, NULL, "the simulator's results are incomplete");
        return;
    }
    const uint32_t *words = bm_copy(ctx, bytes, size);
    for (size_t run = first; run < first + count; run++) {
        for (int i = 0; i < netlist->n_outputs; i++) {
            const struct bm_port *port = &netlist->outputs[i];
            char *tensors = s->vectors->outputs[i];
            bm_port_from_stream(port, words, tensors + run * bm_type_bytes(&port->type));
            words += bm_type_count(&port->type);
        }
        s->overflow[run] = *words++;
    }
}

static void run_share(void *data, int share)
{
    const struct simulation *s = data;
    struct bm_ctx *ctx = s->contexts[share];
    size_t total = (size_t)s->vectors->count;
    size_t first = total * (size_t)share / (size_t)s->shares;
    size_t count = total * (size_t)(share + 1) / (size_t)s->shares - first;
    const char *inputs = bm_format(ctx, BM_HARNESS "_inputs%d", share);
    const char *results = bm_format(ctx, BM_HARNESS "_results%d", share);
    const char *const argv[] = {BM_HARNESS,
                                inputs,
                                results,
                                bm_format(ctx, "%" PRIu64, s->seed + (uint64_t)share),
                                share == 0 ? "timed" : NULL,
                                NULL};
    if (write_inputs(ctx, s, inputs, first, count) && bm_spawn(ctx, s->folder, argv, NULL))
        read_results(ctx, s, results, first, count);
}

bool bm_run_harness(const struct bm_design *design, const char *folder, uint64_t seed,
                    const struct bm_vectors *vectors, bool *overflow)
{
    struct bm_ctx *ctx = design->netlist->ctx;
    int shares = MIN((vectors->count + LEAST_SHARE - 1) / LEAST_SHARE, bm_cores());
    struct simulation s = {design->netlist, folder, seed, vectors, .shares = shares};
    s.overflow = overflow;
    s.contexts = BM_NEW(ctx, struct bm_ctx *, (size_t)shares);
    for (int i = 0; i < shares; i++)
        s.contexts[i] = bm_own(ctx, bm_ctx_new(), (GDestroyNotify)bm_ctx_free);
    bm_parallel(shares, run_share, &s);
    for (int i = 0; i < shares; i++) {
        if (s.contexts[i]->errors) {
            g_string_append(ctx->diagnostics, s.contexts[i]->diagnostics->str);
            ctx->errors += s.contexts[i]->errors;
            return false;
        }
    }
    return true;
}

bool bm_simulate_verilog(const struct bm_graph *g, const struct bm_verilog_options *options,
                         const struct bm_vectors *vectors, bool *overflow)
{
    struct bm_files *files = bm_files_new(g->ctx);
    struct bm_design design;
    const char *folder = options->kept ? options->kept : bm_temp_folder(g->ctx);
    if (!folder || !bm_check_module_name(g->ctx, options->name) ||
        !bm_design_verilog(g, options, files, &design))
        return false;
    bm_print_verilog(files, design.netlist);
    if (options->kept && !bm_add_companions(files, g, &design, options->seed, NULL))
        return false;
    bm_add_harness(files, &design);
    return bm_write_design(g->ctx, files, folder, options->name) &&
           bm_verilate_harness(&design, folder, USUAL_PASSES) &&
           bm_run_harness(&design, folder, options->seed, vectors, overflow);
}
