/* Runs a target on the files that are named, without libFuzzer. */
#include <stdio.h>

#include "base/files.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
    struct bm_ctx *ctx = bm_ctx_new();
    for (int i = 1; i < argc; i++) {
        size_t size;
        const char *bytes = bm_read_file(ctx, argv[i], &size);
        puts(argv[i]);
        if (bytes && fflush(stdout) == 0)
            LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    }
    int errors = ctx->errors;
    fputs(ctx->diagnostics->str, stderr);
    bm_ctx_free(ctx);
    return errors > 0;
}
