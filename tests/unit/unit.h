/* CUnit tests that register themselves. Each file is a suite, and each test gets a fresh context.
 * `tests/unit/run WORD` runs only the files and tests with WORD in their names. */
#ifndef BM_TESTS_UNIT_H
#define BM_TESTS_UNIT_H

#include <CUnit/CUnit.h>

#include "base/context.h"

/* The running test's context. Its diagnostics are shown if the test fails. */
extern struct bm_ctx *ctx;

void register_test(const char *file, const char *name, CU_TestFunc test);

#define TEST(name)                                                 \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        register_test(__FILE__, #name, name);                      \
    }                                                              \
    static void name(void)

/* Like CU_ASSERT_FATAL, in a way that static analysis can follow. */
#define REQUIRE(condition)                                                             \
    do {                                                                               \
        bool holds_ = (condition);                                                     \
        CU_assertImplementation(holds_, __LINE__, #condition, __FILE__, "", CU_FALSE); \
        if (!holds_)                                                                   \
            return;                                                                    \
    } while (0)

/* The recorded diagnostics hold `text`. */
#define ASSERT_ERROR(text) CU_ASSERT(strstr(ctx->diagnostics->str, text) != NULL)

#endif
