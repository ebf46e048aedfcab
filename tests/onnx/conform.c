/* Runs every case in the given folders, and fails if any is wrong or crashes, or too few pass.
 *
 * Cases run in batches, each in a child process that records its verdicts in shared memory. A crash
 * is charged to the case that was running, and the rest of the batch starts again. */
#define _DEFAULT_SOURCE /* NOLINT: for MAP_ANONYMOUS */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exec/program.h"
#include "tests/onnx/conform.h"

enum { BATCH_CASES = 128, SECONDS_A_CASE = 120 };

enum verdict { PENDING, RUNNING, PASSED, REFUSED, WRONG, CRASHED, VERDICTS };
static const char *const verdict_names[] = {[PASSED] = "PASSED", "REFUSED", "WRONG", "CRASHED"};

static struct settings settings = {.slack = 1e-5};
static char *target;
static char **only;
static char **except;
static int fewest;
static gboolean verbose;
static gboolean examples;

static const GOptionEntry options[] = {
    {"target", 't', 0, G_OPTION_ARG_STRING, &target, "Run generated C too", "c|simd"},
    {"command", 0, 0, G_OPTION_ARG_FILENAME, &settings.command, "Interpret with 'BMCC run'",
     "BMCC"},
    {"round-trip", 'r', 0, G_OPTION_ARG_NONE, &settings.round_trip, "Export and import first",
     NULL},
    {"tidy", 0, 0, G_OPTION_ARG_NONE, &settings.tidy_only, "With -r, do not simplify first", NULL},
    {"examples", 0, 0, G_OPTION_ARG_NONE, &examples, "Run the primitives' examples too", NULL},
    {"save", 0, 0, G_OPTION_ARG_FILENAME, &settings.save, "With -r, keep the exports", "FOLDER"},
    {"int", 0, 0, G_OPTION_ARG_NONE, &settings.integer, "Quantise, with no data", NULL},
    {"reach", 0, 0, G_OPTION_ARG_DOUBLE, &settings.reach, "With --int, for inputs within this",
     "F"},
    {"bits", 0, 0, G_OPTION_ARG_INT, &settings.bits, "With --int, in words of this size", "N"},
    {"verilog", 0, 0, G_OPTION_ARG_FILENAME, &settings.verilog, "With --int, write designs",
     "FOLDER"},
    {"only", 'k', 0, G_OPTION_ARG_STRING_ARRAY, &only, "Only names with a given word", "WORD"},
    {"except", 'x', 0, G_OPTION_ARG_STRING_ARRAY, &except, "No names with this word", "WORD"},
    {"slack", 0, 0, G_OPTION_ARG_DOUBLE, &settings.slack, "Tolerance, of the largest value", "F"},
    {"at-least", 0, 0, G_OPTION_ARG_DOUBLE, &settings.least_magnitude, "The least largest value",
     "F"},
    {"step", 0, 0, G_OPTION_ARG_STRING_ARRAY, &settings.steps, "A quantised output's", "NAME=STEP"},
    {"floor", 0, 0, G_OPTION_ARG_INT, &fewest, "Fail if fewer pass", "N"},
    {"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose, "Show the reasons for refusals", NULL},
    {0},
};

static enum verdict announce(const struct test_case *c, enum verdict verdict)
{
    if (verdict == REFUSED && !c->ctx->errors)
        verdict = WRONG; /* it gave no reason */
    if (verdict == WRONG || (verdict == REFUSED && verbose))
        printf("%s %s: %s", verdict_names[verdict], c->name,
               c->ctx->errors ? c->ctx->diagnostics->str : "no message\n");
    fflush(stdout);
    return verdict;
}

/* PENDING if its generated C is still to be run. */
static enum verdict start_case(struct test_case *c, struct batch *batch, int number)
{
    if (!import_case(c))
        return announce(c, c->model ? REFUSED : WRONG);
    if (!prepare_case(c))
        return announce(c, WRONG);
    if (settings.integer && !quantise_case(c))
        return announce(c, REFUSED);
    if ((settings.integer && !adopt_integer_results(c)) || !interpret_case(c) ||
        (settings.verilog && !write_design(c)) || (batch && !batch_add(batch, c, number)))
        return announce(c, WRONG);
    return batch ? PENDING : PASSED;
}

/* False for a failure that is no single case's. */
static bool run_batch(char *const *folders, enum verdict *verdicts, int count)
{
    struct bm_ctx *ctx = bm_ctx_new();
    struct test_case *cases = BM_NEW(ctx, struct test_case, (size_t)count);
    struct batch *batch = settings.isa ? batch_new(ctx) : NULL;
    bool any_pending = false;
    for (int i = 0; i < count; i++) {
        if (verdicts[i] != PENDING)
            continue;
        cases[i] = (struct test_case){bm_own(ctx, bm_ctx_new(), (GDestroyNotify)bm_ctx_free),
                                      &settings, folders[i], .name = strrchr(folders[i], '/') + 1};
        alarm(SECONDS_A_CASE);
        verdicts[i] = RUNNING;
        verdicts[i] = start_case(&cases[i], batch, i);
        any_pending |= verdicts[i] == PENDING;
    }
    alarm(0);
    bool built = !any_pending || batch_build(batch);
    for (int i = 0; built && i < count; i++) {
        if (verdicts[i] != PENDING)
            continue;
        alarm(SECONDS_A_CASE);
        verdicts[i] = RUNNING;
        verdicts[i] = announce(&cases[i], batch_run(batch, &cases[i], i) ? PASSED : WRONG);
    }
    fputs(ctx->diagnostics->str, stdout);
    bm_ctx_free(ctx);
    return built;
}

static bool supervise_batch(char *const *folders, enum verdict *verdicts, int count)
{
    for (;;) {
        fflush(stdout);
        pid_t child = fork();
        if (child == 0)
            exit(run_batch(folders, verdicts, count) ? EXIT_SUCCESS : EXIT_FAILURE);
        int status = 0;
        if (child < 0 || waitpid(child, &status, 0) < 0)
            return false;
        int culprit = 0;
        while (culprit < count && verdicts[culprit] != RUNNING)
            culprit++;
        if (culprit == count)
            return status == 0;
        verdicts[culprit] = CRASHED;
        printf("CRASHED %s: %s\n", strrchr(folders[culprit], '/') + 1,
               WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "see above");
    }
}

static bool mentions(const char *name, char *const *words)
{
    for (; words && *words; words++)
        if (strstr(name, *words))
            return true;
    return false;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void find_cases(GPtrArray *folders, const char *parent)
{
    g_autoptr(GDir) dir = g_dir_open(parent, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *model = g_build_filename(parent, name, "model.onnx", NULL);
        if ((!only || mentions(name, only)) && !mentions(name, except) &&
            (g_str_has_suffix(name, ".bmn") || g_file_test(model, G_FILE_TEST_EXISTS)))
            g_ptr_array_add(folders, g_build_filename(parent, name, NULL));
    }
}

static bool run_all(char *const *folders, int count)
{
    size_t bytes = sizeof(enum verdict) * (size_t)count;
    enum verdict *verdicts =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (verdicts == MAP_FAILED) {
        puts("no cases were found");
        return false;
    }
    bool ok = true;
    for (int i = 0; i < count; i += BATCH_CASES)
        ok &= supervise_batch(folders + i, verdicts + i, MIN(BATCH_CASES, count - i));
    int tally[VERDICTS] = {0};
    for (int i = 0; i < count; i++)
        tally[verdicts[i]]++;
    munmap(verdicts, bytes);
    printf("%d cases: %d passed, %d refused, %d wrong, %d crashed\n", count, tally[PASSED],
           tally[REFUSED], tally[WRONG], tally[CRASHED]);
    if (tally[PASSED] < fewest)
        printf("at least %d must pass\n", fewest);
    return ok && tally[PASSED] + tally[REFUSED] == count && tally[PASSED] >= fewest;
}

int main(int argc, char **argv)
{
    g_autoptr(GOptionContext) parser = g_option_context_new("FOLDER...");
    g_option_context_set_summary(parser, "Runs the ONNX test cases in each folder. CONFORM_CC is "
                                         "the C compiler with its flags; by default, cc -O0.");
    g_option_context_add_main_entries(parser, options, NULL);
    if (!g_option_context_parse(parser, &argc, &argv, NULL) ||
        (target && strcmp(target, "c") != 0 && strcmp(target, "simd") != 0)) {
        fputs("conform: bad usage; try --help\n", stderr);
        return 2;
    }
    if (target)
        settings.isa = strcmp(target, "c") == 0 ? &bm_isas[BM_ISA_PORTABLE] : bm_host_isa();
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    for (int i = 1; i < argc; i++)
        find_cases(folders, argv[i]);
    bool ok = !examples || list_examples(folders);
    g_ptr_array_sort(folders, compare_paths);
    ok &= run_all((char *const *)folders->pdata, (int)folders->len);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
