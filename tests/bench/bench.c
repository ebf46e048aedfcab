/* Times generated C beside onnxruntime, and prints rows of a Markdown table.
 *
 *     bench [--compile-times]                       the heading
 *     bench [--compile-times] LABEL MODEL PEER      one row for each instruction set
 *
 * MODEL's C must agree with onnxruntime on MODEL, and is timed against onnxruntime on PEER, which
 * has the same ports. The two take turns, so that whatever slows the machine slows both. The
 * environment's ISAS lists the instruction sets; the default is this machine's best, and AVX2. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "backends/c/emit.h"
#include "base/process.h"
#include "base/random.h"
#include "exec/compare.h"
#include "frontend/frontend.h"
#include "passes/pipeline.h"
#include "tests/bench/peer.h"

enum { ROUNDS = 41, MAX_INPUTS = 16 };
static const double round_seconds = 0.002;

/* Of the largest output: rounding may move an integer model's result by a few steps. */
static const double integer_tolerance = 0.05;

struct row {
    struct bm_ctx *ctx;
    bool compile_times;
    const char *label, *model_path, *peer_path;
    struct bm_graph *g;
    double import_seconds;
    struct bm_runs expected;
    struct peer *peer;
};

struct build {
    void (*run)(void *const *inputs, void *const *outputs, void *workspace);
    struct bm_runs tensors;
    void *workspace;
    double bmcc_seconds, cc_seconds;
};

/* Processor time, which stands still while other programs have the core. */
static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static double children_seconds(void)
{
    struct rusage use;
    getrusage(RUSAGE_CHILDREN, &use);
    return (double)(use.ru_utime.tv_sec + use.ru_stime.tv_sec) +
           1e-6 * (double)(use.ru_utime.tv_usec + use.ru_stime.tv_usec);
}

/* Reads the inputs that are stored beside the peer's file, in ONNX's test layout. */
static int read_inputs(const struct row *row, struct bm_tensor *stored)
{
    g_autofree char *folder = g_path_get_dirname(row->peer_path);
    for (int i = 0; i < MAX_INPUTS; i++) {
        const char *path = bm_format(row->ctx, "%s/test_data_set_0/input_%d.pb", folder, i);
        if (!g_file_test(path, G_FILE_TEST_EXISTS) ||
            !bm_read_onnx_tensor(row->ctx, path, &stored[i]))
            return i;
    }
    return MAX_INPUTS;
}

static bool open_row(struct row *row)
{
    struct bm_ctx *ctx = row->ctx;
    struct bm_tensor stored[MAX_INPUTS];
    const struct bm_type *types[MAX_INPUTS];
    struct bm_import_options options = {.given = types, .n_given = read_inputs(row, stored)};
    for (int i = 0; i < options.n_given; i++)
        types[i] = &stored[i].type;
    double start = now();
    struct bm_graph *g = row->g = bm_import_onnx(ctx, row->model_path, &options);
    if (!g || !bm_simplify(g))
        return false;
    row->import_seconds = now() - start;

    void **inputs = bm_new_inputs(ctx, g, 1);
    struct bm_random random = {0};
    for (int i = 0; i < g->n_inputs; i++) {
        const struct bm_type *type = &g->inputs[i]->type;
        bool given = i < options.n_given && bm_same_shape(types[i], type);
        for (int64_t k = 0; k < bm_type_count(type); k++)
            bm_store_real(inputs[i], type->dtype, k,
                          given ? bm_load_real(stored[i].data, types[i]->dtype, k)
                                : bm_random_uniform(&random));
    }
    row->expected = bm_runs_new(ctx, g, 1, inputs);
    row->peer = peer_open(ctx, row->model_path, g, &row->expected);
    if (row->peer && strcmp(row->model_path, row->peer_path) != 0) {
        struct bm_runs other = bm_runs_new(ctx, g, 1, inputs);
        row->peer = peer_open(ctx, row->peer_path, g, &other);
    }
    return row->peer != NULL;
}

/* Gives every model the same signature. */
static void append_entry(GString *out, const struct bm_graph *g)
{
    g_string_append(out, "#include \"net.h\"\n"
                         "void entry(void *const *in, void *const *out, void *workspace)\n"
                         "{\n    net_run(");
    for (int i = 0; i < g->n_inputs; i++)
        g_string_append_printf(out, "in[%d], ", i);
    for (int i = 0; i < g->n_outputs; i++)
        g_string_append_printf(out, "out[%d], ", i);
    g_string_append(out, "workspace);\n}\n");
}

static bool build_model(const struct row *row, const struct bm_isa *isa, struct build *build)
{
    struct bm_ctx *ctx = row->ctx;
    const char *folder = bm_temp_folder(ctx);
    struct bm_files *files = bm_files_new(ctx);
    struct bm_c_sizes sizes;
    append_entry(bm_files_add(files, "entry.c"), row->g);
    double start = now();
    if (!folder || !bm_emit_c(files, row->g, "net", isa, &sizes) || !bm_files_write(files, folder))
        return false;
    build->bmcc_seconds = row->import_seconds + now() - start;

    const char *argv[] = {"sh", "-c", "${CC:-cc} -O2 -shared -fPIC net.c entry.c -o net.so -lm",
                          NULL};
    start = children_seconds();
    if (!bm_spawn(ctx, folder, argv, NULL))
        return false;
    build->cc_seconds = children_seconds() - start;
    void *library = dlopen(bm_join_path(ctx, folder, "net.so"), RTLD_NOW);
    void *entry = library ? dlsym(library, "entry") : NULL;
    if (!entry)
        return bm_error(ctx, NULL, "%s", dlerror());
    memcpy(&build->run, &entry, sizeof entry);
    build->tensors = bm_runs_new(ctx, row->g, 1, row->expected.inputs);
    build->workspace = bm_alloc(ctx, sizes.workspace + 64, 1);
    return true;
}

/* Seconds for one run of the build or, without one, of the peer. */
static double time_runs(const struct row *row, const struct build *build, int count)
{
    double start = now();
    for (int i = 0; i < count; i++) {
        if (build)
            build->run(build->tensors.inputs, build->tensors.outputs, build->workspace);
        else
            peer_run(row->peer);
    }
    return (now() - start) / count;
}

/* Each round starts with a run that is not timed, to bring its own weights back into the cache. */
static double time_round(const struct row *row, const struct build *build)
{
    time_runs(row, build, 1);
    return time_runs(row, build, 1 + (int)(round_seconds / time_runs(row, build, 1)));
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool has_words(const struct bm_graph *g)
{
    BM_FOR_NODES (n, g)
        if (n->type.word.bits)
            return true;
    return false;
}

static bool print_row(const struct row *row, const struct bm_isa *isa)
{
    struct build build = {0};
    if (!build_model(row, isa, &build) || !build.run)
        return false;
    double ours[ROUNDS];
    double theirs[ROUNDS];
    double ratio[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        ours[i] = time_round(row, &build);
        theirs[i] = time_round(row, NULL);
        ratio[i] = theirs[i] / ours[i];
    }
    qsort(ours, ROUNDS, sizeof *ours, ascending);
    qsort(theirs, ROUNDS, sizeof *theirs, ascending);
    qsort(ratio, ROUNDS, sizeof *ratio, ascending);

    struct bm_difference difference = bm_compare(row->g, &row->expected, &build.tensors);
    if (difference.distant_runs && !(has_words(row->g) && difference.largest <= integer_tolerance))
        return bm_error(row->ctx, BM_IN_FILE(row->model_path),
                        "on %s, the outputs differ from onnxruntime's by %.2g of the largest",
                        isa->name, difference.largest);
    printf("| %s | %s | %.1f | %.1f | %.2f | %.2f to %.2f |", row->label, isa->name, 1e6 * ours[0],
           1e6 * theirs[0], theirs[0] / ours[0], ratio[ROUNDS / 4], ratio[3 * ROUNDS / 4]);
    if (row->compile_times)
        printf(" %.2f | %.1f |", build.bmcc_seconds, build.cc_seconds);
    printf("\n");
    fflush(stdout);
    return true;
}

static void print_rows(struct row *row)
{
    const char *listed = g_getenv("ISAS");
    if (!listed || !*listed)
        listed = bm_format(row->ctx, "%s avx2", bm_host_isa()->name);
    if (!open_row(row))
        return;
    for (int id = BM_ISA_COUNT - 1; id >= 0; id--)
        if (strstr(listed, bm_isas[id].name) && bm_host_runs(&bm_isas[id]))
            print_row(row, &bm_isas[id]);
}

static void print_heading(bool compile_times)
{
    printf("Batch 1, one thread, against onnxruntime %s on the best instructions that it finds.\n"
           "Processor times are the best of %d interleaved rounds; the spread is the middle half "
           "of the "
           "rounds' ratios.\n\n"
           "| Model | ISA | bmcc, µs | onnxruntime, µs | Ratio | Spread |%s\n"
           "|---|---|--:|--:|--:|--:|%s\n",
           peer_version(), ROUNDS, compile_times ? " bmcc, s | cc -O2, s |" : "",
           compile_times ? "--:|--:|" : "");
}

int main(int argc, char **argv)
{
    bool compile_times = argc > 1 && strcmp(argv[1], "--compile-times") == 0;
    argc -= compile_times;
    argv += compile_times;
    if (argc == 1) {
        print_heading(compile_times);
        return 0;
    }
    if (argc != 4) {
        fputs("usage: bench [--compile-times] [LABEL MODEL PEER]\n", stderr);
        return 2;
    }
    struct row row = {bm_ctx_new(), compile_times, argv[1], argv[2], .peer_path = argv[3]};
    print_rows(&row);
    fputs(row.ctx->diagnostics->str, stderr);
    int status = row.ctx->errors > 0;
    bm_ctx_free(row.ctx);
    return status;
}
