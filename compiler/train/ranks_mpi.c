/* The only file that knows MPI, whose own errors end the job.
 *
 * No rank waits for ever on one that has failed, because every exchange follows a call of
 * bm_ranks_agree() with no way out between them, and leaving is such a call too. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#include "base/process.h"
#include "exec/program.h"
#include "train/ranks.h"

enum { SUCCEEDED = 1, FAILED };

static struct {
    struct bm_ctx *ctx; /* NULL unless MPI has started */
    int rank, ranks, cores;
    int errors; /* standard error, which only rank 0 keeps in its usual place */
} world = {.ranks = 1};

/* Started with no launcher, MPI would take a while to make one. */
static bool is_launched(void)
{
    return g_getenv("PMIX_RANK") || g_getenv("PMI_RANK") || g_getenv("OMPI_COMM_WORLD_RANK");
}

static bool is_same_everywhere(uint64_t fact)
{
    uint64_t bounds[] = {fact, ~fact};
    MPI_Allreduce(MPI_IN_PLACE, bounds, 2, MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD);
    return bounds[0] == ~bounds[1];
}

static void fall_silent(void)
{
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    close(nowhere);
}

bool bm_ranks_start(struct bm_ctx *ctx)
{
    if (!is_launched())
        return true;
    int threading;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    world.ctx = ctx;
    world.cores = bm_cores();
    world.errors = dup(STDERR_FILENO);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.ranks);
    MPI_Allreduce(MPI_IN_PLACE, &world.cores, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (world.rank > 0)
        fall_silent();
    /* Their roundings would differ, and in time their weights. */
    return is_same_everywhere(bm_host_isa()->id) ||
           bm_error(ctx, NULL,
                    "the ranks have different instruction sets: use machines of one kind");
}

void bm_ranks_finish(bool succeeded)
{
    if (!world.ctx)
        return;
    bm_ranks_agree(succeeded ? SUCCEEDED : FAILED);
    MPI_Finalize();
}

int bm_rank(void)
{
    return world.rank;
}

int bm_ranks(void)
{
    return world.ranks;
}

int bm_cores_of_all_ranks(void)
{
    return world.ctx ? world.cores : bm_cores();
}

void bm_ranks_agree(uint64_t fact)
{
    if (world.ranks == 1 || is_same_everywhere(fact))
        return;
    if (world.ctx->errors)
        dprintf(world.errors, "rank %d: %s", world.rank, world.ctx->diagnostics->str);
    else if (world.rank == 0)
        fputs("bmcc: error: a rank has failed, or has another model, data or options\n", stderr);
    /* Unlike MPI_Abort(), this lets those messages out. */
    MPI_Finalize();
    _exit(1);
}

void bm_ranks_gather(float *rows, int count, int64_t width)
{
    if (world.ranks == 1 || width == 0)
        return;
    assert(width <= INT_MAX);
    g_autofree int *first = g_new(int, (size_t)world.ranks);
    g_autofree int *counts = g_new(int, (size_t)world.ranks);
    for (int rank = 0; rank < world.ranks; rank++) {
        first[rank] = bm_rank_part(count, rank);
        counts[rank] = bm_rank_part(count, rank + 1) - first[rank];
    }
    MPI_Datatype row;
    MPI_Type_contiguous((int)width, MPI_FLOAT, &row);
    MPI_Type_commit(&row);
    MPI_Allgatherv(MPI_IN_PLACE, 0, row, rows, counts, first, row, MPI_COMM_WORLD);
    MPI_Type_free(&row);
}

void bm_ranks_follow(void *data, size_t bytes)
{
    for (size_t done = 0; world.ranks > 1 && done < bytes; done += INT_MAX)
        MPI_Bcast((char *)data + done, (int)MIN(bytes - done, INT_MAX), MPI_BYTE, 0,
                  MPI_COMM_WORLD);
}
