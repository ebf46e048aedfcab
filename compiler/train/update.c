/* Parameters are cut into chunks, and each core takes every so-many-th.
 *
 * For a large fc weight, writing each shard's gradient and reading it back would take as long as
 * computing it. So a chunk of its rows gets its gradient here, for the whole batch at once, and
 * uses it while it is still in the cache. */
#include "train/update.h"

#include "base/process.h"
#include "exec/program.h"
#include "ops/layer/conv.h"
#include "runtime/kernels/optimise.h"
#include "train/denormals.h"

enum {
    CHUNK = 1 << 14,          /* the most values in one */
    FACTORED_CHUNK = 1 << 15, /* about how many, where rows allow */
    LARGE = 1 << 16,          /* values: with fewer, one core is quicker, and the cache holds all */
    TILE_ROWS = 8,
};

/* A factored weight's gradient, `rows` rows at a time. */
struct factors {
    const float *x, *dy;
    int64_t samples, rows;
    struct bm_machine **machines; /* for each core, as are the next two */
    float **some_x, **gradient;
};

struct chunk {
    struct bm_parameter *parameter;
    int32_t first, count;
    const float *gradients; /* or NULL, and: */
    const struct factors *factors;
};

struct bm_update {
    struct bm_ctx *ctx;
    const struct bm_recipe *recipe;
    const struct bm_isa *isa;
    GArray *chunks;
    int64_t values; /* in all */
    int cores;
    float rate;
};

struct bm_update *bm_update_new(struct bm_ctx *ctx, const struct bm_recipe *recipe)
{
    struct bm_update *update = BM_NEW(ctx, struct bm_update, 1);
    GArray *chunks = g_array_new(FALSE, FALSE, sizeof(struct chunk));
    *update =
        (struct bm_update){ctx, recipe, bm_host_isa(),
                           bm_own(ctx, chunks, (GDestroyNotify)g_array_unref), .cores = bm_cores()};
    return update;
}

static void add_chunks(struct bm_update *update, struct chunk chunk, int64_t size)
{
    int64_t count = bm_type_count(&chunk.parameter->type);
    for (; chunk.first < count; chunk.first += chunk.count) {
        chunk.count = (int32_t)MIN(size, count - chunk.first);
        g_array_append_val(update->chunks, chunk);
    }
    update->values += count;
}

void bm_update_add(struct bm_update *update, struct bm_parameter *parameter, const float *gradients)
{
    add_chunks(update, (struct chunk){parameter, .gradients = gradients}, CHUNK);
}

bool bm_stays_factored(const struct bm_node *gradient)
{
    if (gradient->op != &bm_op_fconv_weight_grad || gradient->type.rank != 2 ||
        ((const struct bm_conv *)gradient->attrs)->groups > 1)
        return false;
    int64_t factors = bm_type_count(&gradient->in[0]->type) + bm_type_count(&gradient->in[1]->type);
    return bm_type_count(&gradient->type) >= MAX(LARGE, factors) && factors > 0;
}

void bm_update_add_factored(struct bm_update *update, struct bm_parameter *parameter,
                            const float *x, const float *dy, int64_t samples)
{
    struct bm_ctx *ctx = update->ctx;
    size_t cores = (size_t)update->cores;
    int64_t columns = parameter->type.dim[1];
    int64_t rows =
        MIN(MAX(FACTORED_CHUNK / columns / TILE_ROWS, 1) * TILE_ROWS, parameter->type.dim[0]);
    struct bm_graph *g = bm_graph_new(ctx, NULL, bm_evaluate);
    struct bm_node *some_x = bm_add_input(g, "x", BM_TYPE(BM_F32, samples, rows));
    struct bm_node *all_dy = bm_add_input(g, "dy", BM_TYPE(BM_F32, samples, columns));
    bm_add_output(g, "gradient", BM_ADD(g, &bm_op_fconv_weight_grad, NULL, some_x, all_dy));
    bm_sweep(g);
    const struct bm_program *program = bm_program_new(ctx, g, update->isa, false);

    struct factors *f = BM_NEW(ctx, struct factors, 1);
    *f = (struct factors){x,
                          dy,
                          samples,
                          rows,
                          BM_NEW(ctx, struct bm_machine *, cores),
                          BM_NEW(ctx, float *, cores),
                          BM_NEW(ctx, float *, cores)};
    for (size_t core = 0; core < cores; core++) {
        f->machines[core] = bm_machine_new(ctx, program);
        f->some_x[core] = BM_NEW(ctx, float, (size_t)(samples * rows));
        f->gradient[core] = BM_NEW(ctx, float, (size_t)(rows * columns));
    }
    add_chunks(update, (struct chunk){parameter, .factors = f}, rows * columns);
}

/* The last chunk may have fewer rows; what is computed past them is not used. */
static const float *multiply_out(const struct chunk *c, int core)
{
    const struct factors *f = c->factors;
    const int64_t *dim = c->parameter->type.dim;
    for (int64_t i = 0; i < f->samples; i++)
        memcpy(f->some_x[core] + i * f->rows, f->x + i * dim[0] + c->first / dim[1],
               (size_t)(c->count / dim[1]) * sizeof(float));
    bm_machine_run(f->machines[core], (const void *[]){f->some_x[core], f->dy},
                   (void *[]){f->gradient[core]});
    return f->gradient[core];
}

static void update_chunk(const struct bm_update *update, const struct chunk *c, int core)
{
    const struct bm_parameter *p = c->parameter;
    struct bm_optimise_params params = {
        .count = c->count,
        .shards = c->factors ? 1 : update->recipe->shards,
        .stride = (int32_t)bm_type_count(&p->type),
        .step = p->steps,
        .rate = update->rate * p->rate,
        .decay = p->decays ? update->rate * update->recipe->weight_decay : 0,
    };
    const float *gradients = c->factors ? multiply_out(c, core) : c->gradients + c->first;
    void *args[] = {p->value + c->first, p->mean + c->first, p->square + c->first,
                    (void *)gradients};
    bm_recipe_kernel(update->recipe)->adapters[update->isa->id](&params, args);
    for (int32_t i = c->first; p->pruned && i < c->first + c->count; i++)
        p->value[i] = p->pruned[i] == 0 ? 0 : p->value[i];
}

static int cores_for(const struct bm_update *update)
{
    return update->values < LARGE ? 1 : update->cores;
}

static void update_share(void *data, int core)
{
    const struct bm_update *update = data;
    uint64_t mode = bm_flush_denormals();
    for (int i = core; i < (int)update->chunks->len; i += cores_for(update))
        update_chunk(update, &g_array_index(update->chunks, struct chunk, i), core);
    bm_restore_denormals(mode);
}

void bm_update_run(struct bm_update *update, float rate)
{
    update->rate = rate;
    bm_parallel(cores_for(update), update_share, update);
}
