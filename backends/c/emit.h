/* The C back end: prints a graph's call list after the text of the kernels that it calls. */
#ifndef BM_BACKENDS_C_EMIT_H
#define BM_BACKENDS_C_EMIT_H

#include "base/files.h"
#include "ops/lower.h"

/* What a generated model needs, in bytes, and the counts that the size of its code follows. */
struct bm_c_sizes {
    size_t constants, workspace;
    GHashTable *steps; /* for the path of each kernel's header, a size_t: the steps that use it */
    size_t arguments;  /* of all calls to steps */
};

/* Adds NAME.c and NAME.h for a simplified graph. `name` is an identifier. `sizes` may be NULL. */
bool bm_emit_c(struct bm_files *files, const struct bm_graph *g, const char *name,
               const struct bm_isa *isa, struct bm_c_sizes *sizes);

#endif
