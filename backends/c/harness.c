/* The model is built in a temporary folder, and tensors travel through files there. */
#include "backends/c/harness.h"

#include "base/process.h"
#include "base/text.h"
#include "ops/integer/integer.h"

static size_t port_bytes(const struct bm_graph *g, int port)
{
    return bm_type_bytes(port < g->n_inputs ? &g->inputs[port]->type
                                            : &g->outputs[port - g->n_inputs].node->type);
}

static void append_main(GString *out, const struct bm_harness *h)
{
    int inputs = h->graphs[0]->n_inputs;
    int ports = inputs + h->graphs[0]->n_outputs;
    GString *bytes = bm_string(h->ctx);
    GString *calls = bm_string(h->ctx);
    for (int raw = 0; raw < 2 && h->graphs[raw]; raw++) {
        g_string_append_c(bytes, '{');
        g_string_append_printf(calls, "        if (raw == %d)\n            net_run%s(", raw,
                               raw ? "_raw" : "");
        for (int i = 0; i < ports; i++) {
            g_string_append_printf(bytes, "%zu, ", port_bytes(h->graphs[raw], i));
            g_string_append_printf(calls, "port[%d], ", i);
        }
        g_string_append(bytes, "}, ");
        g_string_append(calls, "workspace);\n");
    }
    bm_append_template(out, "backends/c/harness.in", "INPUTS", bm_format(h->ctx, "%d", inputs),
                       "PORTS", bm_format(h->ctx, "%d", ports), "BYTES", bytes->str, "CALLS",
                       calls->str, "OVERFLOWED", h->graphs[1] ? "net_overflowed(workspace)" : "0",
                       NULL);
}

/* Runs a line that the user's variables are part of. It is split as by a shell, but none runs. */
static const char *spawn_line(const struct bm_harness *h, const char *line, const char *variables,
                              const char *package)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) argv = NULL;
    if (g_shell_parse_argv(line, NULL, &argv, &error))
        return bm_spawn(h->ctx, h->folder, (const char *const *)argv, package);
    bm_error(h->ctx, NULL, "cannot read %s: %s", variables, error->message);
    return NULL;
}

static const char *emulator(void)
{
    const char *command = g_getenv("EMULATOR");
    return command ? command : "";
}

static bool compile(const struct bm_harness *h, bool threaded)
{
    const char *cc = g_getenv("CC");
    const char *flags = g_getenv("CFLAGS");
    const char *line =
        bm_format(h->ctx, "%s %s harness.c net.c -o harness -lm", cc && *cc ? cc : "cc",
                  flags      ? flags
                  : threaded ? "-O2 -fopenmp"
                             : "-O2");
    return spawn_line(h, line, "$CC and $CFLAGS", "gcc");
}

bool bm_harness_build(struct bm_harness *harness, const struct bm_graph *g,
                      const struct bm_isa *isa)
{
    struct bm_ctx *ctx = g->ctx;
    if (!bm_host_runs(isa) && !*emulator())
        return bm_error(ctx, NULL,
                        "this machine cannot run %s code: set $CC to a compiler for it, and "
                        "$EMULATOR to a command that runs its programs",
                        isa->name);
    *harness = (struct bm_harness){ctx, bm_temp_folder(ctx), .graphs = {g, bm_raw_graph(ctx, g)}};
    struct bm_files *files = bm_files_new(ctx);
    append_main(bm_files_add(files, "harness.c"), harness);
    return harness->folder && bm_emit_c(files, g, "net", isa, &harness->sizes) &&
           bm_files_write(files, harness->folder) && compile(harness, isa->threads > 1);
}

bool bm_harness_run(const struct bm_harness *harness, bool raw, const struct bm_runs *runs,
                    double *seconds)
{
    struct bm_ctx *ctx = harness->ctx;
    const struct bm_graph *g = harness->graphs[raw];
    GString *inputs = bm_string(ctx);
    for (size_t run = 0; run < (size_t)runs->count; run++)
        for (int i = 0; i < g->n_inputs; i++)
            g_string_append_len(inputs, (char *)runs->inputs[i] + run * port_bytes(g, i),
                                (gssize)port_bytes(g, i));
    if (!bm_write_file(ctx, bm_join_path(ctx, harness->folder, "inputs"), inputs->str, inputs->len))
        return false;

    const char *line = bm_format(ctx, "%s ./harness %d %d", emulator(), raw, runs->count);
    const char *printed = spawn_line(harness, line, "$EMULATOR", NULL);
    size_t left = 0;
    const char *at =
        printed ? bm_read_file(ctx, bm_join_path(ctx, harness->folder, "outputs"), &left) : NULL;
    if (!at)
        return false;
    *seconds = g_ascii_strtod(printed, NULL);
    for (size_t run = 0; run < (size_t)runs->count; run++) {
        for (int i = 0; i < g->n_outputs; i++) {
            size_t bytes = port_bytes(g, g->n_inputs + i);
            if (bytes >= left)
                return bm_error(ctx, NULL, "the generated C stopped early");
            memcpy((char *)runs->outputs[i] + run * bytes, at, bytes);
            at += bytes;
            left -= bytes;
        }
        runs->overflow[run] = *at++;
        left--;
    }
    return true;
}
