/* The ONNX importer. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_model("m.onnx", data, size, bm_import_onnx);
}
