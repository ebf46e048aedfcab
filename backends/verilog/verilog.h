/* The Verilog back end: an integer model as a streaming pipeline, one stage a layer. */
#ifndef BM_BACKENDS_VERILOG_VERILOG_H
#define BM_BACKENDS_VERILOG_VERILOG_H

#include "base/files.h"
#include "ir/graph.h"

enum { BM_DEFAULT_CYCLES = 65536 };

struct bm_verilog_options {
    const char *name; /* an identifier */
    int64_t cycles;   /* at most this many a sample; 0 for the default, or as near as ports allow */
    uint64_t seed;    /* for the test bench's samples and stalls */
    const char *kept; /* if not NULL, a simulation runs in this output folder, and leaves it */
};

/* Runs of a raw graph (see bm_raw_graph()): for each port, `count` tensors of words, end to end. */
struct bm_vectors {
    int count;
    const void *const *inputs;
    void *const *outputs;
};

/* Adds the whole output folder to `files`, and says on standard error what it takes. */
bool bm_emit_verilog(struct bm_files *files, const struct bm_graph *g,
                     const struct bm_verilog_options *options);

/* As bm_files_write(), and removes the tables that only the design it replaces had. */
bool bm_write_design(struct bm_ctx *ctx, struct bm_files *files, const char *folder,
                     const char *name);

/* Builds the design in a simulator, streams the inputs through it under random stalls, and fills
 * the outputs, and for each run whether `overflow` was set by its end. False after an error. */
bool bm_simulate_verilog(const struct bm_graph *g, const struct bm_verilog_options *options,
                         const struct bm_vectors *vectors, bool *overflow);

#endif
