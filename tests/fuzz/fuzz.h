/* What the libFuzzer targets share. Any input may be refused, but none may crash, leak or hang. */
#ifndef BM_TESTS_FUZZ_H
#define BM_TESTS_FUZZ_H

#include "frontend/frontend.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writes `name` in `folder`, and returns its path. */
const char *fuzz_write(struct bm_ctx *ctx, const char *folder, const char *name, const void *data,
                       size_t size);

/* Imports the bytes as a file of that name, and takes a small model through the passes and a run.
 */
int fuzz_model(const char *name, const uint8_t *data, size_t size,
               struct bm_graph *(*import)(struct bm_ctx *, const char *,
                                          const struct bm_import_options *));

#endif
