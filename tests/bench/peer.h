/* onnxruntime at its fastest for one sample: all optimisations, one thread, and tensors that are
 * bound once, so that a run allocates and copies nothing for them. */
#ifndef BM_TESTS_BENCH_PEER_H
#define BM_TESTS_BENCH_PEER_H

#include "exec/interpret.h"

struct peer;

const char *peer_version(void);

/* Opens the ONNX file at `path`, which has g's ports, on the tensors of one run, and runs it once.
 * NULL after an error. */
struct peer *peer_open(struct bm_ctx *ctx, const char *path, const struct bm_graph *g,
                       const struct bm_runs *tensors);

void peer_run(const struct peer *peer);

#endif
