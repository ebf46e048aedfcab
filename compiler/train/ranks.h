/* The processes of `mpirun bmcc train`. Each runs the whole command and holds the whole model. They
 * divide only a batch's shards, and then exchange the results, so the sums are those of one process
 * to the bit. Rank 0 alone prints and writes.
 *
 * ranks_alone.c is in the library. A program that links ranks_mpi.c gets that in its place. All
 * ranks must make the same calls in the same order, from the main thread. Any that does not, as
 * after an error of its own, ends the job with a message. */
#ifndef BM_TRAIN_RANKS_H
#define BM_TRAIN_RANKS_H

#include "base/context.h"

/* Until this is called, a process is alone. False after an error. */
bool bm_ranks_start(struct bm_ctx *ctx);
void bm_ranks_finish(bool succeeded);

int bm_rank(void);
int bm_ranks(void);
int bm_cores_of_all_ranks(void);

/* Rank r's part of `count` items runs from bm_rank_part(count, r) to that of r + 1. */
static inline int bm_rank_part(int count, int rank)
{
    return (int)(((int64_t)count * rank + bm_ranks() - 1) / bm_ranks());
}

/* Ends the job unless every rank has the same `fact`. */
void bm_ranks_agree(uint64_t fact);

/* Each rank has filled its part of `count` rows of `width` floats, and gets the rest. */
void bm_ranks_gather(float *rows, int count, int64_t width);

/* Gives every rank the bytes of rank 0. */
void bm_ranks_follow(void *data, size_t bytes);

#endif
