/* A step is one program, run once for each shard of the batch: it takes samples, targets and
 * parameters, and gives the loss and the gradients. Each shard has its own random numbers, and
 * their results are added in order, so it does not matter which core takes which. */
#include "train/step.h"

#include "base/process.h"
#include "exec/program.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "ops/train/channel.h"
#include "passes/pipeline.h"
#include "passes/rebatch.h"
#include "train/autodiff.h"
#include "train/denormals.h"
#include "train/ranks.h"
#include "train/update.h"

/* What one core needs to run a shard. */
struct worker {
    struct bm_machine *machine, *teacher; /* the second only if its logits are not remembered */
    void **inputs, **outputs; /* a binding's ports come after the samples, and the loss */
    float *room;              /* for augmentation */
    struct bm_random random;
};

/* A binding's, where it has them. */
struct ports {
    int input, output;
    bool factored; /* its gradient is the product of that output and the next */
};

struct bm_step {
    const struct bm_recipe *recipe;
    const struct bm_lessons *lessons;
    const struct bm_binding *bindings;
    int n_bindings;
    struct ports *ports;
    int target_port; /* the teacher's port is the next */
    size_t sample_bytes;
    const struct bm_isa *isa;
    const struct bm_graph *graph; /* fitted to it */
    struct worker *workers;
    int n_workers, next_shard; /* the second is atomic */
    uint64_t *seeds;           /* for each shard */
    void **results;            /* by output, with the shards' side by side */
    struct bm_update *update;
    const struct bm_batch *batch;
};

static struct bm_node *as_rows(const struct bm_step *step, struct bm_graph *g,
                               struct bm_node *logits)
{
    if (step->lessons->head.perm.n)
        logits = bm_transpose(g, logits, step->lessons->head.perm);
    return bm_reshape(g, logits, BM_INTS(step->recipe->shard_size, step->lessons->width));
}

/* Adds the ports for what the logits are compared with, and returns a shard's share of the batch's
 * mean loss. */
static struct bm_node *build_loss(struct bm_step *step, const struct bm_network *net,
                                  struct bm_node *logits)
{
    struct bm_graph *g = net->graph;
    const struct bm_recipe *recipe = step->recipe;
    const struct bm_lessons *lessons = step->lessons;
    struct bm_type rows = BM_TYPE(BM_F32, recipe->shard_size, lessons->width);
    step->target_port = g->n_inputs;
    struct bm_node *target = bm_add_input(g, "target", rows);
    struct bm_node *teacher = bm_add_input(g, "teacher", rows);
    logits = as_rows(step, g, logits);
    if (net->taught)
        teacher = as_rows(step, g, net->taught);
    if (lessons->logit_scale != 1) {
        logits = bm_binary_scalar(g, &bm_op_mul, logits, lessons->logit_scale);
        teacher = bm_binary_scalar(g, &bm_op_mul, teacher, lessons->logit_scale);
    }
    struct bm_loss_terms terms = {lessons->head.link, logits,
                                  lessons->labelled || lessons->targets ? target : NULL,
                                  lessons->teacher ? teacher : NULL};
    struct bm_node *loss =
        bm_binary_scalar(g, &bm_op_div, bm_loss(g, lessons->loss, &terms), recipe->shard_size);
    if (net->penalty)
        loss = bm_binary(g, &bm_op_add, loss, net->penalty);
    return bm_binary_scalar(g, &bm_op_div, loss, recipe->shards);
}

/* add(channel_affine(x, k), y) -> channel_affine(x, k, y). Batch norm's gradient is such a sum. */
static bool join_addend(struct bm_graph *g, struct bm_node *n)
{
    for (int i = 0; n->op == &bm_op_add && i < 2; i++) {
        struct bm_node *affine = n->in[i], *addend = n->in[1 - i];
        if (affine->op == &bm_op_channel_affine && affine->n_in == 2 && affine->uses == 1 &&
            bm_same_shape(&affine->type, &addend->type))
            return bm_rewrite(
                g, n, BM_ADD(g, affine->op, affine->attrs, affine->in[0], affine->in[1], addend));
    }
    return false;
}

static const struct bm_pass join_addends = {
    "join-addends", "Adds a tensor in the same pass that scales channels.", .visit = join_addend};

/* The outputs are the loss, and then what moves each binding's parameter. */
static bool build_outputs(struct bm_step *step, struct bm_graph *g, struct bm_node *loss)
{
    struct bm_node **at = BM_NEW(g->ctx, struct bm_node *, (size_t)step->n_bindings);
    struct bm_node **gradients = BM_NEW(g->ctx, struct bm_node *, (size_t)step->n_bindings);
    int count = 0;
    for (int i = 0; i < step->n_bindings; i++)
        if (step->bindings[i].role == BM_LEARNED)
            at[count++] = step->bindings[i].node;
    if (!loss || !bm_differentiate(g, loss, bm_const_fill(g, loss->type, 1), count, at, gradients))
        return false;

    bm_add_output(g, "loss", loss);
    for (int i = 0, input = 1; i < step->n_bindings; i++) {
        const struct bm_binding *b = &step->bindings[i];
        struct bm_node *result = b->role == BM_LEARNED ? *gradients++ : b->node;
        bool factored = b->role == BM_LEARNED && bm_stays_factored(result);
        step->ports[i] =
            (struct ports){b->role == BM_AVERAGED ? -1 : input++, g->n_outputs, factored};
        for (int k = 0; b->parameter && k < (factored ? 2 : 1); k++)
            bm_add_output(g, bm_format(g->ctx, "result%d", g->n_outputs),
                          factored ? result->in[k] : result);
    }
    bm_sweep(g);
    return bm_run_pass(g, &join_addends);
}

static void connect_parameter(struct bm_step *step, const struct bm_graph *g,
                              struct bm_parameter *parameter, struct ports ports)
{
    void **results = step->results + ports.output;
    for (int i = 0; i < step->n_workers; i++)
        step->workers[i].inputs[ports.input] = parameter->value;
    if (ports.factored)
        bm_update_add_factored(step->update, parameter, results[0], results[1],
                               step->recipe->shards * g->outputs[ports.output].node->type.dim[0]);
    else
        bm_update_add(step->update, parameter, results[0]);
}

static void equip_workers(struct bm_ctx *ctx, struct bm_step *step,
                          const struct bm_program *program)
{
    const struct bm_graph *g = step->graph = program->graph;
    struct worker *end = step->workers + step->n_workers;
    step->results = bm_new_outputs(ctx, g, step->recipe->shards);
    for (struct worker *w = step->workers; w < end; w++) {
        w->machine = bm_machine_new(ctx, program);
        w->room =
            bm_alloc(ctx, MAX(step->sample_bytes, (size_t)step->lessons->width * sizeof(float)), 1);
        w->inputs = BM_NEW(ctx, void *, (size_t)g->n_inputs);
        w->outputs = BM_NEW(ctx, void *, (size_t)g->n_outputs);
    }
    for (int i = 0; i < step->n_bindings; i++)
        if (step->bindings[i].role == BM_LEARNED)
            connect_parameter(step, g, step->bindings[i].parameter, step->ports[i]);
    for (struct worker *w = step->workers; w < end; w++)
        for (int i = 0; i < g->n_inputs; i++)
            if (!w->inputs[i])
                w->inputs[i] = bm_alloc(ctx, bm_type_bytes(&g->inputs[i]->type), 1);
}

/* What it said of a sample does not hold once that is augmented. */
static bool seat_teacher(struct bm_ctx *ctx, struct bm_step *step, struct bm_ctx *graph_ctx)
{
    const struct bm_lessons *lessons = step->lessons;
    if (!lessons->teacher || (lessons->taught && !bm_augments(&step->recipe->augmentation)))
        return true;
    const struct bm_graph *g = bm_rebatch(graph_ctx, lessons->teacher, step->recipe->shard_size);
    if (!g || !(g = bm_for_cpu(graph_ctx, g, step->isa)))
        return false;
    const struct bm_program *program = bm_program_new(ctx, g, step->isa, false);
    for (int i = 0; i < step->n_workers; i++)
        step->workers[i].teacher = bm_machine_new(ctx, program);
    return true;
}

struct bm_step *bm_step_new(struct bm_ctx *ctx, const struct bm_recipe *recipe,
                            const struct bm_lessons *lessons, struct bm_network *net,
                            struct bm_node *logits)
{
    struct bm_graph *g = net->graph;
    assert(net->training && g->n_outputs == 0 && g->inputs[0]->type.dim[0] == recipe->shard_size);
    struct bm_step *step = BM_NEW(ctx, struct bm_step, 1);
    *step = (struct bm_step){
        .recipe = recipe,
        .lessons = lessons,
        .bindings = &g_array_index(net->bindings, struct bm_binding, 0),
        .n_bindings = (int)net->bindings->len,
        .ports = BM_NEW(ctx, struct ports, net->bindings->len),
        .sample_bytes = bm_type_bytes(&g->inputs[0]->type) / (size_t)recipe->shard_size,
        .isa = bm_host_isa(),
        .workers = BM_NEW(ctx, struct worker, (size_t)bm_cores()),
        .n_workers = MIN(bm_cores(), recipe->shards),
        .seeds = BM_NEW(ctx, uint64_t, (size_t)recipe->shards),
        .update = bm_update_new(ctx, recipe),
    };
    if (!bm_check_augmentation(g->ctx, &recipe->augmentation, lessons->samples, lessons->targets) ||
        !build_outputs(step, g, build_loss(step, net, logits)) ||
        (!net->taught && !seat_teacher(ctx, step, g->ctx)))
        return NULL;
    const struct bm_graph *fitted = bm_for_cpu(g->ctx, g, step->isa);
    if (!fitted)
        return NULL;
    equip_workers(ctx, step, bm_program_new(ctx, fitted, step->isa, false));
    return step;
}

static void fill_samples(const struct bm_step *step, struct worker *worker, const int32_t *picks)
{
    const struct bm_lessons *lessons = step->lessons;
    size_t width = (size_t)lessons->width;
    float *targets = worker->inputs[step->target_port],
          *taught = worker->inputs[step->target_port + 1];
    for (size_t i = 0; i < (size_t)step->recipe->shard_size; i++) {
        void *sample = (char *)worker->inputs[0] + i * step->sample_bytes;
        struct bm_picture target = {lessons->targets ? &lessons->targets->feed : NULL,
                                    targets + i * width};
        bm_sample_fill(lessons->samples, picks[i], sample);
        bm_lessons_fill_target(lessons, picks[i], target.values);
        bm_augment(&step->recipe->augmentation, &worker->random,
                   (struct bm_picture){&lessons->samples->feed, sample}, target, worker->room);
        if (lessons->taught && !worker->teacher)
            memcpy(taught + i * width, lessons->taught + (size_t)picks[i] * width,
                   width * sizeof *taught);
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

static void run_shard(const struct bm_step *step, struct worker *worker, int index)
{
    worker->random.state = step->seeds[index];
    for (int i = 0; i < step->graph->n_outputs; i++)
        worker->outputs[i] =
            (float *)step->results[i] + index * bm_type_count(&step->graph->outputs[i].node->type);
    fill_samples(step, worker, step->batch->picks + (ptrdiff_t)index * step->recipe->shard_size);
    for (int i = 0; i < step->n_bindings; i++) {
        const struct bm_binding *b = &step->bindings[i];
        if (b->role == BM_MASK)
            fill_mask(worker->inputs[step->ports[i].input], bm_type_count(&b->node->type), b->from,
                      &worker->random);
        if (b->role == BM_RAMP)
            *(float *)worker->inputs[step->ports[i].input] =
                b->from * powf(b->to / b->from, step->batch->along);
    }
    const void *const *inputs = (const void *const *)worker->inputs;
    uint64_t mode = bm_flush_denormals();
    if (worker->teacher)
        bm_machine_run(worker->teacher, inputs, &worker->inputs[step->target_port + 1]);
    bm_machine_run(worker->machine, inputs, worker->outputs);
    bm_restore_denormals(mode);
}

static void run_shards(void *data, int worker)
{
    struct bm_step *step = data;
    int end = bm_rank_part(step->recipe->shards, bm_rank() + 1);
    for (int i; (i = g_atomic_int_add(&step->next_shard, 1)) < end;)
        run_shard(step, &step->workers[worker], i);
}

static void gather_results(const struct bm_step *step)
{
    bm_ranks_agree(step->batch->seed);
    for (int i = 0; i < step->graph->n_outputs; i++)
        bm_ranks_gather(step->results[i], step->recipe->shards,
                        bm_type_count(&step->graph->outputs[i].node->type));
}

static void update_average(struct bm_parameter *p, const float *results, int shards)
{
    int64_t count = bm_type_count(&p->type);
    for (int64_t i = 0; i < count; i++) {
        float sum = 0;
        for (int s = 0; s < shards; s++)
            sum += results[s * count + i];
        p->value[i] +=
            (sum / (float)shards - p->value[i]) / (float)MIN(p->steps, BM_AVERAGED_STEPS);
    }
}

static void update_parameters(struct bm_step *step)
{
    for (int i = 0; i < step->n_bindings; i++) {
        const struct bm_binding *b = &step->bindings[i];
        if (b->parameter)
            b->parameter->steps++;
        if (b->parameter && b->role == BM_AVERAGED)
            update_average(b->parameter, step->results[step->ports[i].output],
                           step->recipe->shards);
    }
    bm_update_run(step->update, step->batch->rate);
}

double bm_step_take(struct bm_step *step, const struct bm_batch *batch)
{
    struct bm_random seeds = {batch->seed};
    for (int s = 0; s < step->recipe->shards; s++)
        step->seeds[s] = bm_random_bits(&seeds);
    step->batch = batch;
    step->next_shard = bm_rank_part(step->recipe->shards, bm_rank());
    bm_parallel(step->n_workers, run_shards, step);
    gather_results(step);
    update_parameters(step);
    double loss = 0;
    for (int s = 0; s < step->recipe->shards; s++)
        loss += ((const float *)step->results[0])[s];
    return loss;
}
