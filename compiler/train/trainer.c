/* One step is one program, run once for each shard of the batch: it takes samples, targets and
 * parameters, and gives the loss and the gradients. Every random choice is made before the shards
 * start, and their results are added in order, so it does not matter which core takes which. */
#include "train/trainer.h"

#ifdef BM_X86_64
#include <xmmintrin.h>
#endif

#include "base/process.h"
#include "exec/program.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "passes/pipeline.h"
#include "runtime/kernels/optimise.h"
#include "train/autodiff.h"

enum {
    CHUNK = 1 << 14, /* the most values that one job updates */
    PARALLEL_FROM =
        1 << 16, /* with fewer values, waking the other cores costs more than it saves */
    MEMORY = 30, /* the steps that a moving average spans */
};

struct shard {
    struct bm_machine *machine;
    void **inputs, **outputs; /* a binding's ports come after the samples, and the loss */
    int32_t *picks;
    struct bm_random random;
    float loss;
};

/* Part of a learned parameter. */
struct chunk {
    struct bm_parameter *parameter;
    float *gradients; /* [shards, the parameter's values] */
    int32_t first, count;
};

struct run {
    struct bm_trainer *trainer;
    const struct bm_binding *bindings;
    int n_bindings;
    int *input_of, *output_of; /* each binding's ports, where it has them */
    int label_port, classes;   /* the teacher's port is the next */
    size_t sample_bytes;
    const struct bm_isa *isa;
    struct shard *shards;
    GArray *chunks;
    int64_t learned; /* values in all */
    float rate;      /* for this step */
};

/* Powers of small numbers and fading averages both end in denormals, which are a hundred times
 * slower. Returns the thread's mode, for restore_denormals(). */
static uint64_t flush_denormals(void)
{
    uint64_t mode = 0;
#if defined(BM_X86_64)
    mode = _mm_getcsr();
    _mm_setcsr((unsigned)mode | 0x8040U); /* flush to zero; denormals are zero */
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    __asm__ volatile("msr fpcr, %0" : : "r"(mode | 1U << 24));
#endif
    return mode;
}

static void restore_denormals(G_GNUC_UNUSED uint64_t mode)
{
#if defined(BM_X86_64)
    _mm_setcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#endif
}

struct bm_trainer bm_trainer_new(struct bm_ctx *ctx, const struct bm_recipe *recipe,
                                 const struct bm_samples *samples, const float *teacher,
                                 const char *task)
{
    assert(samples->count > 0);
    struct bm_trainer trainer = {
        .recipe = *recipe,
        .samples = samples,
        .teacher = teacher,
        .random = {recipe->seed},
        .order = BM_NEW(ctx, int32_t, (size_t)samples->count),
        .progress = bm_progress_start(task, recipe->steps),
    };
    for (int i = 0; i < samples->count; i++)
        trainer.order[i] = i;
    return trainer;
}

/* Shuffles as it goes: each epoch takes every sample once. */
static int32_t next_sample(struct bm_trainer *t)
{
    t->taken %= t->samples->count;
    uint32_t other = bm_random_below(&t->random, (uint32_t)(t->samples->count - t->taken));
    int32_t *next = &t->order[t->taken++], sample = next[other];
    next[other] = *next;
    return *next = sample;
}

static bool check_labels(struct bm_graph *g, const struct bm_samples *samples, int classes)
{
    for (int i = 0; samples->labels && i < samples->count; i++) {
        int label = bm_sample_label(samples, i);
        if (label < 0 || label >= classes)
            return bm_error(g->ctx, BM_IN_FILE(g->file),
                            "the data has a label %d, but the model has only %d classes", label,
                            classes);
    }
    return true;
}

/* Completes the network's graph with the targets, the loss and the bindings' outputs. */
static bool build_step(struct run *run, struct bm_graph *g, struct bm_node *logits)
{
    const struct bm_recipe *recipe = &run->trainer->recipe;
    struct bm_type scores = BM_TYPE(BM_F32, recipe->shard_size, run->classes);
    run->label_port = g->n_inputs;
    struct bm_targets targets;
    targets.label = bm_add_input(g, "label", scores);
    targets.teacher = bm_add_input(g, "teacher", scores);
    logits = bm_reshape(g, logits, BM_INTS(recipe->shard_size, run->classes));
    struct bm_node *terms = bm_losses[recipe->loss].build(g, logits, &targets);
    struct bm_node *loss = bm_reduce(g, &bm_op_reduce_sum, terms, BM_INTS(0, 1));
    loss = bm_binary_scalar(g, &bm_op_div, loss, recipe->shards * recipe->shard_size);
    if (!loss)
        return false;

    struct bm_node **at = BM_NEW(g->ctx, struct bm_node *, (size_t)run->n_bindings);
    struct bm_node **gradients = BM_NEW(g->ctx, struct bm_node *, (size_t)run->n_bindings);
    int count = 0;
    for (int i = 0; i < run->n_bindings; i++)
        if (run->bindings[i].role == BM_LEARNED)
            at[count++] = run->bindings[i].node;
    if (!bm_differentiate(g, loss, bm_const_fill(g, loss->type, 1), count, at, gradients))
        return false;

    bm_add_output(g, "loss", loss);
    for (int i = 0, input = 1; i < run->n_bindings; i++) {
        const struct bm_binding *b = &run->bindings[i];
        run->input_of[i] = b->role == BM_AVERAGED ? -1 : input++;
        run->output_of[i] = b->parameter ? g->n_outputs : -1;
        if (b->parameter)
            bm_add_output(g, bm_format(g->ctx, "result%d", i),
                          b->role == BM_LEARNED ? *gradients++ : b->node);
    }
    bm_sweep(g);
    return true;
}

/* Connects a parameter's ports in every shard, with the shards' results side by side. */
static void connect_parameter(struct bm_ctx *ctx, struct run *run, int binding)
{
    struct bm_parameter *parameter = run->bindings[binding].parameter;
    int shards = run->trainer->recipe.shards;
    int32_t count = (int32_t)bm_type_count(&parameter->type);
    float *results = BM_NEW(ctx, float, (size_t)shards *(size_t)count);
    for (ptrdiff_t s = 0; s < shards; s++)
        run->shards[s].outputs[run->output_of[binding]] = results + s * count;
    if (run->bindings[binding].role != BM_LEARNED)
        return;
    for (int s = 0; s < shards; s++)
        run->shards[s].inputs[run->input_of[binding]] = parameter->value;
    for (int32_t first = 0; first < count; first += CHUNK) {
        struct chunk chunk = {parameter, results, first, MIN(CHUNK, count - first)};
        g_array_append_val(run->chunks, chunk);
    }
    run->learned += count;
}

static void make_shards(struct bm_ctx *ctx, struct run *run, const struct bm_program *program)
{
    const struct bm_recipe *recipe = &run->trainer->recipe;
    const struct bm_graph *g = program->graph;
    run->shards = BM_NEW(ctx, struct shard, (size_t)recipe->shards);
    for (struct shard *s = run->shards; s < run->shards + recipe->shards; s++) {
        s->machine = bm_machine_new(ctx, program);
        s->picks = BM_NEW(ctx, int32_t, (size_t)recipe->shard_size);
        s->inputs = BM_NEW(ctx, void *, (size_t)g->n_inputs);
        s->outputs = BM_NEW(ctx, void *, (size_t)g->n_outputs);
        s->outputs[0] = &s->loss;
    }
    for (int i = 0; i < run->n_bindings; i++)
        if (run->bindings[i].parameter)
            connect_parameter(ctx, run, i);
    for (struct shard *s = run->shards; s < run->shards + recipe->shards; s++)
        for (int i = 0; i < g->n_inputs; i++)
            if (!s->inputs[i])
                s->inputs[i] = bm_alloc(ctx, bm_type_bytes(&g->inputs[i]->type), 1);
}

static void fill_samples(const struct run *run, struct shard *shard)
{
    const struct bm_trainer *t = run->trainer;
    size_t row = (size_t)run->classes;
    float *label = shard->inputs[run->label_port], *teacher = shard->inputs[run->label_port + 1];
    memset(label, 0, (size_t)t->recipe.shard_size * row * sizeof *label);
    for (size_t i = 0; i < (size_t)t->recipe.shard_size; i++) {
        int32_t sample = shard->picks[i];
        bm_sample_fill(t->samples, sample, (char *)shard->inputs[0] + i * run->sample_bytes);
        if (t->samples->labels)
            label[i * row + (size_t)bm_sample_label(t->samples, sample)] = 1;
        if (t->teacher)
            memcpy(teacher + i * row, t->teacher + (size_t)sample * row, row * sizeof *teacher);
    }
}

static void fill_mask(float *mask, int64_t count, float ratio, struct bm_random *random)
{
    float kept = ratio < 1 ? 1 / (1 - ratio) : 0;
    uint32_t threshold = (uint32_t)(ratio * 0x1p16F);
    uint64_t bits = 0;
    for (int64_t i = 0; i < count; i++, bits >>= 16) {
        if (i % 4 == 0)
            bits = bm_random_bits(random);
        mask[i] = kept * (float)((bits & 0xffff) >= threshold);
    }
}

static void run_shard(void *data, int index)
{
    const struct run *run = data;
    struct shard *shard = &run->shards[index];
    fill_samples(run, shard);
    for (int i = 0; i < run->n_bindings; i++) {
        const struct bm_binding *b = &run->bindings[i];
        if (b->role == BM_MASK)
            fill_mask(shard->inputs[run->input_of[i]], bm_type_count(&b->node->type), b->from,
                      &shard->random);
    }
    uint64_t mode = flush_denormals();
    bm_machine_run(shard->machine, (const void *const *)shard->inputs, shard->outputs);
    restore_denormals(mode);
}

static void update_chunk(void *data, int index)
{
    const struct run *run = data;
    const struct bm_recipe *recipe = &run->trainer->recipe;
    const struct chunk *c = &g_array_index(run->chunks, struct chunk, index);
    const struct bm_parameter *p = c->parameter;
    struct bm_optimise_params params = {
        .count = c->count,
        .shards = recipe->shards,
        .stride = (int32_t)bm_type_count(&p->type),
        .step = p->steps,
        .rate = run->rate * p->rate,
        .decay = p->decays ? run->rate * recipe->weight_decay : 0,
    };
    void *args[] = {p->value + c->first, p->mean + c->first, p->square + c->first,
                    c->gradients + c->first};
    uint64_t mode = flush_denormals();
    bm_optimisers[recipe->optimiser].kernel->adapters[run->isa->id](&params, args);
    restore_denormals(mode);
}

static void update_average(struct bm_parameter *p, const float *results, int shards)
{
    int64_t count = bm_type_count(&p->type);
    for (int64_t i = 0; i < count; i++) {
        float sum = 0;
        for (int s = 0; s < shards; s++)
            sum += results[s * count + i];
        p->value[i] += (sum / (float)shards - p->value[i]) / (float)MIN(p->steps, MEMORY);
    }
}

static void update_parameters(struct run *run)
{
    for (int i = 0; i < run->n_bindings; i++) {
        const struct bm_binding *b = &run->bindings[i];
        if (b->parameter)
            b->parameter->steps++;
        if (b->parameter && b->role == BM_AVERAGED)
            update_average(b->parameter, run->shards->outputs[run->output_of[i]],
                           run->trainer->recipe.shards);
    }
    if (run->learned >= PARALLEL_FROM)
        bm_parallel((int)run->chunks->len, update_chunk, run);
    else
        for (int i = 0; i < (int)run->chunks->len; i++)
            update_chunk(run, i);
}

/* Makes a shard's random choices, and sets its ramps to `along`, from 0 to 1. */
static void deal(const struct run *run, struct shard *shard, float along)
{
    for (int i = 0; i < run->trainer->recipe.shard_size; i++)
        shard->picks[i] = next_sample(run->trainer);
    shard->random.state = bm_random_bits(&run->trainer->random);
    for (int i = 0; i < run->n_bindings; i++) {
        const struct bm_binding *b = &run->bindings[i];
        if (b->role == BM_RAMP)
            *(float *)shard->inputs[run->input_of[i]] = b->from * powf(b->to / b->from, along);
    }
}

static void take_step(struct run *run, float along)
{
    struct bm_trainer *t = run->trainer;
    const struct bm_recipe *recipe = &t->recipe;
    for (int s = 0; s < recipe->shards; s++)
        deal(run, &run->shards[s], along);
    bm_parallel(recipe->shards, run_shard, run);

    double done = ((double)t->step + 0.5) / (double)recipe->steps, loss = 0;
    run->rate = recipe->learning_rate * (float)bm_schedules[recipe->schedule].factor(done);
    update_parameters(run);
    for (int s = 0; s < recipe->shards; s++)
        loss += run->shards[s].loss;
    t->step++;
    t->loss += (loss - t->loss) / (double)MIN(t->step, MEMORY);
    bm_progress_show(&t->progress, t->step, t->loss);
}

bool bm_trainer_run(struct bm_trainer *trainer, struct bm_network *net, struct bm_node *logits,
                    int64_t until)
{
    if (!logits)
        return false;
    struct bm_graph *g = net->graph;
    int size = trainer->recipe.shard_size;
    assert(net->training && g->n_outputs == 0 && g->inputs[0]->type.dim[0] == size);
    struct run run = {
        .trainer = trainer,
        .bindings = &g_array_index(net->bindings, struct bm_binding, 0),
        .n_bindings = (int)net->bindings->len,
        .input_of = BM_NEW(g->ctx, int, net->bindings->len),
        .output_of = BM_NEW(g->ctx, int, net->bindings->len),
        .classes = (int)(bm_type_count(&logits->type) / size),
        .sample_bytes = bm_type_bytes(&g->inputs[0]->type) / (size_t)size,
        .isa = bm_host_isa(),
    };
    if (!check_labels(g, trainer->samples, run.classes) || !build_step(&run, g, logits))
        return false;
    const struct bm_graph *fitted = bm_for_cpu(g->ctx, g, run.isa);
    if (!fitted)
        return false;

    struct bm_ctx *scratch = bm_ctx_new();
    g_autoptr(GArray) chunks = run.chunks = g_array_new(FALSE, FALSE, sizeof(struct chunk));
    make_shards(scratch, &run, bm_program_new(scratch, fitted, run.isa, false));
    for (int64_t first = trainer->step; trainer->step < until && isfinite(trainer->loss);)
        take_step(&run, (float)(trainer->step - first) / (float)(until - first));
    bm_progress_clear(&trainer->progress);
    bm_ctx_free(scratch);

    if (isfinite(trainer->loss))
        return true;
    bm_error(g->ctx, BM_IN_FILE(g->file), "training diverged: the loss is no longer finite");
    return bm_note(g->ctx, "check the preprocessing, or try a lower learning rate");
}
