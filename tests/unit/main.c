/* Runs the CUnit suites. */
#include <CUnit/Basic.h>

#include "tests/unit/unit.h"

struct bm_ctx *ctx;

struct test {
    const char *file, *name;
    CU_TestFunc run;
};
static struct test tests[1024];
static size_t n_tests;
static unsigned failures_before;

void register_test(const char *file, const char *name, CU_TestFunc test)
{
    assert(n_tests < G_N_ELEMENTS(tests));
    tests[n_tests++] = (struct test){strrchr(file, '/') + 1, name, test};
}

static void set_up(void)
{
    ctx = bm_ctx_new();
    failures_before = CU_get_number_of_failures();
}

static void tear_down(void)
{
    if (CU_get_number_of_failures() > failures_before)
        fputs(ctx->diagnostics->str, stdout);
    bm_ctx_free(ctx);
}

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    if (CU_initialize_registry() != CUE_SUCCESS)
        return 1;
    for (const struct test *t = tests; t < tests + n_tests; t++) {
        if (!strstr(t->file, word) && !strstr(t->name, word))
            continue;
        CU_pSuite suite = CU_get_suite(t->file);
        if (!suite)
            suite = CU_add_suite_with_setup_and_teardown(t->file, NULL, NULL, set_up, tear_down);
        CU_add_test(suite, t->name, t->run);
    }
    CU_basic_run_tests();
    bool passed = CU_get_number_of_failures() == 0 && CU_get_number_of_tests_run() > 0;
    CU_cleanup_registry();
    return !passed;
}
