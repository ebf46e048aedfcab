/* The DSL, and IR text. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_model("m.bmn", data, size, bm_import_dsl);
}
