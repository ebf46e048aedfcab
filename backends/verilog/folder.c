/* The output folder: the design, its bench and its twin, and the files that describe them. */
#include "backends/verilog/folder.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <jansson.h>

#include "backends/c/emit.h"
#include "backends/verilog/bench.h"
#include "backends/verilog/port.h"
#include "backends/verilog/print.h"
#include "base/text.h"

/* Instances and lanes times cycles: about what Icarus runs in the time Verilator takes to build. */
static const double icarus_limit = 4e6;

static json_t *json_ints(const int64_t *values, int count)
{
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(array, json_integer(values[i]));
    return array;
}

static json_t *json_port(const struct bm_port *port)
{
    const struct bm_word *word = &port->type.word;
    g_autofree char *name = g_utf8_make_valid(port->name, -1);
    return json_pack("{ss so so si si sb sf sI}", "name", name, "shape",
                     json_ints(port->type.dim, port->type.rank), "order",
                     json_ints(port->order, port->type.rank), "lanes", port->stream->words, "bits",
                     (int)word->bits, "signed", word->is_signed, "scale", (double)word->scale,
                     "zero", (json_int_t)word->zero);
}

static json_t *json_ports(const struct bm_port *ports, int count)
{
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(array, json_port(&ports[i]));
    return array;
}

static void add_manifest(struct bm_files *files, const struct bm_design *design,
                         const struct bm_mapped *mapped)
{
    const struct bm_netlist *netlist = design->netlist;
    json_t *manifest = json_pack(
        "{so so sI sI}", "inputs", json_ports(netlist->inputs, netlist->n_inputs), "outputs",
        json_ports(netlist->outputs, netlist->n_outputs), "cycles_per_sample",
        (json_int_t)design->timing.cycles, "latency_cycles", (json_int_t)design->timing.latency);
    if (mapped->tiles)
        json_object_set_new(manifest, "tiles", json_integer(mapped->tiles));
    json_object_set_new(manifest, "note", json_string(BM_GENERATED));
    char *text = json_dumps(manifest, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    g_string_printf(bm_files_add_guarded(files, bm_format(netlist->ctx, "%s.json", netlist->name)),
                    "%s\n", text);
    free(text);
    json_decref(manifest);
}

static void describe_port(struct bm_ctx *ctx, GString *out, const struct bm_port *port)
{
    const struct bm_word *word = &port->type.word;
    g_string_append_printf(out, "| `%s` | `%s` | %s |", port->prefix,
                           bm_comment_text(ctx, port->name), bm_shape_text(ctx, &port->type));
    for (int i = 0; i < port->type.rank; i++)
        g_string_append_printf(out, "%s %" PRId64, i ? "," : "", port->order[i]);
    g_string_append_printf(out, " | %d | %" PRId64 " bits, %s | ", port->stream->words, word->bits,
                           word->is_signed ? "signed" : "unsigned");
    bm_append_float(out, word->scale);
    if (word->zero)
        g_string_append_printf(out, " * (q %c %" PRId64 ") |\n", word->zero < 0 ? '+' : '-',
                               ABS(word->zero));
    else
        g_string_append(out, " * q |\n");
}

static void add_readme(struct bm_files *files, const struct bm_design *design,
                       const struct bm_mapped *mapped)
{
    const struct bm_netlist *netlist = design->netlist;
    struct bm_ctx *ctx = netlist->ctx;
    GString *ports = bm_string(ctx);
    for (int i = 0; i < bm_port_count(netlist); i++)
        describe_port(ctx, ports, bm_port_at(netlist, i));
    bm_append_template(bm_files_add_guarded(files, "README.md"),
                       "backends/verilog/templates/README.md.in", "NAME", netlist->name, "CYCLES",
                       bm_thousands(ctx, design->timing.cycles), "LATENCY",
                       bm_thousands(ctx, design->timing.latency), "PORTS", ports->str, "MAPPED",
                       mapped->readme, NULL);
}

static void add_makefile(struct bm_files *files, const struct bm_design *design, int64_t lanes,
                         const struct bm_mapped *mapped)
{
    const struct bm_timing *timing = &design->timing;
    double cycles = 2.0 * (double)timing->latency +
                    (double)timing->cycles * (timing->samples + BM_STALLED_SAMPLES - 2);
    bool is_small = cycles * (double)(lanes + design->netlist->instances->len) < icarus_limit;
    bm_append_template(bm_files_add_guarded(files, "Makefile"),
                       "backends/verilog/templates/make.in", "NAME", design->netlist->name,
                       "SIMULATORS", is_small ? "icarus verilator" : "verilator icarus", "OPTION",
                       mapped->verilator_option, NULL);
}

/* Where the model's own port holds integers, they are the words, whatever they stand for inside. */
static void describe_as_given(struct bm_port *port, const struct bm_node *given)
{
    if (!bm_dtype_is_float(given->type.dtype) && !given->type.word.bits) {
        port->type.word.scale = 1;
        port->type.word.zero = 0;
    }
}

bool bm_add_companions(struct bm_files *files, const struct bm_graph *g,
                       const struct bm_design *design, uint64_t seed,
                       const struct bm_mapped *mapped)
{
    static const struct bm_mapped plain = {0, "", ""};
    const struct bm_netlist *netlist = design->netlist;
    if (!mapped)
        mapped = &plain;
    if (!bm_emit_c(files, g, netlist->name, &bm_isas[BM_ISA_PORTABLE], NULL))
        return false;
    int64_t lanes = 0;
    int64_t memory_bits = 0;
    for (guint i = 0; i < netlist->instances->len; i++) {
        const struct bm_instance *instance = netlist->instances->pdata[i];
        lanes += instance->lanes;
        memory_bits += bm_memory_bits(instance);
    }
    bm_add_test_bench(files, design, seed);
    for (int i = 0; i < g->n_inputs; i++)
        describe_as_given(&netlist->inputs[i], g->inputs[i]);
    for (int i = 0; i < g->n_outputs; i++)
        describe_as_given(&netlist->outputs[i], g->outputs[i].node);
    add_manifest(files, design, mapped);
    add_readme(files, design, mapped);
    add_makefile(files, design, lanes + mapped->tiles, mapped);
    bm_say("hardware: a sample every %s cycles, latency %s; %s lane%s, %s bits of memory",
           bm_thousands(g->ctx, design->timing.cycles),
           bm_thousands(g->ctx, design->timing.latency), bm_thousands(g->ctx, lanes),
           lanes == 1 ? "" : "s", bm_thousands(g->ctx, memory_bits));
    return true;
}

bool bm_emit_verilog(struct bm_files *files, const struct bm_graph *g,
                     const struct bm_verilog_options *options)
{
    struct bm_design design;
    if (!bm_check_module_name(g->ctx, options->name) ||
        !bm_design_verilog(g, options, files, &design))
        return false;
    bm_print_verilog(files, design.netlist);
    return bm_add_companions(files, g, &design, options->seed, NULL);
}

/* The set of table files that the folder's design reads, if it has one. */
static GHashTable *tables_in(struct bm_ctx *ctx, const char *folder, const char *name)
{
    GHashTable *tables = bm_table(ctx, g_str_hash, g_str_equal);
    const char *path = bm_join_path(ctx, folder, bm_format(ctx, "%s.v", name));
    g_autofree char *text = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, NULL, NULL))
        return tables;
    g_autoptr(GRegex) table =
        g_regex_new(bm_format(ctx, "\"(%s_\\w+\\.mem)\"", name), G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(table, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_hash_table_add(tables, bm_own(ctx, g_match_info_fetch(match, 1), g_free));
    return tables;
}

/* Writing succeeds only if the old design was bmcc's own, and then so are its tables. */
bool bm_write_design(struct bm_ctx *ctx, struct bm_files *files, const char *folder,
                     const char *name)
{
    g_autoptr(GList) old = g_hash_table_get_keys(tables_in(ctx, folder, name));
    if (!bm_files_write(files, folder))
        return false;
    GHashTable *current = old ? tables_in(ctx, folder, name) : NULL;
    for (const GList *table = old; table; table = table->next)
        if (!g_hash_table_contains(current, table->data))
            g_unlink(bm_join_path(ctx, folder, table->data));
    return true;
}
