/* Lowering whole graphs, and running their calls through the kernels' adapters. */
#include "exec/program.h"

#include "exec/memory.h"
#include "runtime/kernels/copy_bytes.h"

enum { MAX_KERNEL_ARGS = 16, CACHE_LINE = 64 };

struct bm_machine {
    const struct bm_program *program;
    char *workspace;
};

/* What the blocks of each storage are counted from, in one run. */
struct memory {
    char *workspace;
    const void *const *inputs;
    void *const *outputs;
    int32_t overflow;
};

bool bm_host_runs(const struct bm_isa *isa)
{
#ifdef BM_X86_64
    if (isa->id == BM_ISA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa->id == BM_ISA_AVX512)
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
               __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vpopcntdq");
#elif defined(BM_AARCH64)
    if (isa->id == BM_ISA_NEON)
        return true;
#endif
    return isa->id == BM_ISA_PORTABLE;
}

const struct bm_isa *bm_host_isa(void)
{
    const struct bm_isa *isa = &bm_isas[BM_ISA_COUNT - 1];
    while (!bm_host_runs(isa))
        isa--;
    return isa;
}

static struct bm_ref outside(struct bm_plan *plan, enum bm_storage storage, int port, size_t bytes)
{
    struct bm_ref ref = bm_ref_scratch(plan, bytes);
    ref.block->storage = storage;
    ref.block->place = (size_t)port;
    return ref;
}

static void lower_node(struct bm_plan *plan, const struct bm_node *n)
{
    plan->node = n;
    if (n->op->lower && bm_type_count(&n->type) > 0)
        n->op->lower(plan, n);
}

/* A tensor that has a workspace block to itself is computed straight into the port. */
static void connect_output(struct bm_plan *plan, const struct bm_node *n, int port)
{
    struct bm_ref ref = bm_ref_of(plan, n);
    struct bm_copy_bytes_params copy = {(int32_t)bm_type_bytes(&n->type)};
    plan->node = n;
    if (ref.block->storage == BM_IN_WORKSPACE && ref.block->bytes == (size_t)copy.bytes) {
        ref.block->storage = BM_IN_OUTPUT;
        ref.block->place = (size_t)port;
    } else if (copy.bytes) {
        BM_CALL(plan, copy_bytes, &copy, outside(plan, BM_IN_OUTPUT, port, copy.bytes), ref);
    }
}

/* Gives each part of a shared call its own copy of the call's scratch, on cache lines of its own.
 * No part may overwrite an input, which another may still be reading. */
static void separate_parts(const struct bm_call *call, int time)
{
    for (int i = 0; call->parts > 1 && i < call->kernel->n_args; i++) {
        struct bm_block *block = call->args[i].block;
        if (!block || block->storage != BM_IN_WORKSPACE || block->part_bytes)
            continue;
        block->n_may_overwrite *= block->first != time;
        if (block->first == block->last) {
            block->part_bytes = (block->bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
            block->bytes = block->part_bytes * (size_t)call->parts;
        }
    }
}

struct bm_program *bm_program_new(struct bm_ctx *ctx, const struct bm_graph *g,
                                  const struct bm_isa *isa, bool watch_overflow)
{
    assert(!g->isa || g->isa == isa);
    struct bm_program *program = BM_NEW(ctx, struct bm_program, 1);
    struct bm_plan *plan = bm_plan_new(ctx, isa);
    *program = (struct bm_program){.graph = g, .plan = plan};
    if (watch_overflow)
        plan->overflow = outside(plan, BM_IN_MACHINE, 0, sizeof(int32_t));
    for (int i = 0; i < g->n_inputs; i++)
        bm_ref_alias(plan, g->inputs[i],
                     outside(plan, BM_IN_INPUT, i, bm_type_bytes(&g->inputs[i]->type)));
    BM_FOR_NODES (n, g)
        lower_node(plan, n);
    for (int i = 0; i < g->n_outputs; i++)
        connect_output(plan, g->outputs[i].node, i);
    for (guint i = 0; i < plan->calls->len; i++)
        separate_parts(plan->calls->pdata[i], (int)i);
    bm_plan_memory(program);
    return program;
}

struct bm_machine *bm_machine_new(struct bm_ctx *ctx, const struct bm_program *program)
{
    assert(bm_host_runs(program->plan->isa));
    struct bm_machine *machine = BM_NEW(ctx, struct bm_machine, 1);
    *machine = (struct bm_machine){program, bm_alloc(ctx, program->workspace_bytes, 1)};
    return machine;
}

static void *address(struct memory *memory, struct bm_ref ref, int part)
{
    if (!ref.block)
        return NULL;
    ref.offset += (size_t)part * ref.block->part_bytes;
    switch (ref.block->storage) {
    case BM_IN_WORKSPACE:
        return memory->workspace + ref.block->place + ref.offset;
    case BM_IN_CONST:
        return (char *)ref.block->data + ref.offset;
    case BM_IN_INPUT:
        assert(memory->inputs);
        return (char *)memory->inputs[ref.block->place] + ref.offset;
    case BM_IN_OUTPUT:
        return (char *)memory->outputs[ref.block->place] + ref.offset;
    default:
        return &memory->overflow;
    }
}

bool bm_machine_run(struct bm_machine *machine, const void *const *inputs, void *const *outputs)
{
    const struct bm_plan *plan = machine->program->plan;
    struct memory memory = {machine->workspace, inputs, outputs, 0};
    for (guint i = 0; i < plan->calls->len; i++) {
        const struct bm_call *call = plan->calls->pdata[i];
        void *args[MAX_KERNEL_ARGS];
        assert(call->kernel->n_args <= MAX_KERNEL_ARGS);
        for (int part = 0; part < call->parts; part++) {
            for (int k = 0; k < call->kernel->n_args; k++)
                args[k] = address(&memory, call->args[k], part);
            call->kernel->adapters[plan->isa->id](call->params, args);
        }
    }
    return memory.overflow;
}

void **bm_new_inputs(struct bm_ctx *ctx, const struct bm_graph *g, int runs)
{
    void **inputs = BM_NEW(ctx, void *, (size_t)g->n_inputs);
    for (int i = 0; i < g->n_inputs; i++)
        inputs[i] = bm_alloc(ctx, bm_type_bytes(&g->inputs[i]->type), (size_t)runs);
    return inputs;
}

void **bm_new_outputs(struct bm_ctx *ctx, const struct bm_graph *g, int runs)
{
    void **outputs = BM_NEW(ctx, void *, (size_t)g->n_outputs);
    for (int i = 0; i < g->n_outputs; i++)
        outputs[i] = bm_alloc(ctx, bm_type_bytes(&g->outputs[i].node->type), (size_t)runs);
    return outputs;
}

void bm_evaluate(const struct bm_node *n, void *result)
{
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_program program = {.plan = bm_plan_new(scratch, &bm_isas[BM_ISA_PORTABLE])};
    lower_node(program.plan, n);
    connect_output(program.plan, n, 0);
    bm_plan_memory(&program);
    bm_machine_run(bm_machine_new(scratch, &program), NULL, &result);
    bm_ctx_free(scratch);
}
