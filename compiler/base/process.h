/* Child processes, and loops that use every core. */
#ifndef BM_BASE_PROCESS_H
#define BM_BASE_PROCESS_H

#include "base/context.h"

/* Runs a NULL-terminated argument list in `folder`, with no shell, and returns its standard output.
 * Returns NULL after an error, which quotes the end of what a failed program printed, or names the
 * Debian `package` of a missing one. */
const char *bm_spawn(struct bm_ctx *ctx, const char *folder, const char *const *argv,
                     const char *package);

/* How many jobs can run at once. */
int bm_cores(void);

/* Calls job(data, i) for every i below `count`, on all cores, and waits. Jobs must not touch a
 * context that another uses, nor call this function. */
void bm_parallel(int count, void (*job)(void *data, int index), void *data);

#endif
