/* Without MPI, there is one rank. */
#include <stdlib.h>

#include "base/process.h"
#include "train/ranks.h"

/* Under mpirun, every copy would do all the work, and write the same file. */
bool bm_ranks_start(struct bm_ctx *ctx)
{
    const char *ranks = g_getenv("OMPI_COMM_WORLD_SIZE");
    if (!ranks)
        ranks = g_getenv("PMI_SIZE");
    if (!ranks || strtol(ranks, NULL, 10) < 2)
        return true;
    bm_error(ctx, NULL, "this is one of %s MPI processes, but this bmcc was built without MPI",
             ranks);
    return bm_note(ctx, "configure it with --with-mpi, or run it without mpirun");
}

void bm_ranks_finish(G_GNUC_UNUSED bool succeeded)
{
}

int bm_rank(void)
{
    return 0;
}

int bm_ranks(void)
{
    return 1;
}

int bm_cores_of_all_ranks(void)
{
    return bm_cores();
}

void bm_ranks_agree(G_GNUC_UNUSED uint64_t fact)
{
}

/* NOLINTNEXTLINE(readability-non-const-parameter): with MPI, it is written */
void bm_ranks_gather(G_GNUC_UNUSED float *rows, G_GNUC_UNUSED int count,
                     G_GNUC_UNUSED int64_t width)
{
}

void bm_ranks_follow(G_GNUC_UNUSED void *data, G_GNUC_UNUSED size_t bytes)
{
}
