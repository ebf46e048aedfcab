/* Recording kernel calls, and the blocks of memory that they use. */
#include "ops/lower.h"

/* Starting threads and waiting for them takes a few thousand cycles. */
enum { PART_CYCLES = 16000 };

const struct bm_isa bm_isas[BM_ISA_COUNT] = {
    {BM_ISA_PORTABLE, "portable", .vector_bytes = 16, .registers = 16},
    {BM_ISA_AVX2, "avx2", .vector_bytes = 32, .registers = 16},
    {BM_ISA_AVX512, "avx512", .vector_bytes = 64, .registers = 32},
    {BM_ISA_NEON, "neon", .vector_bytes = 16, .registers = 32},
};

struct bm_plan *bm_plan_new(struct bm_ctx *ctx, const struct bm_isa *isa)
{
    struct bm_plan *plan = BM_NEW(ctx, struct bm_plan, 1);
    *plan = (struct bm_plan){ctx, isa, .refs = bm_table(ctx, NULL, NULL), .calls = bm_list(ctx),
                             .blocks = bm_list(ctx)};
    return plan;
}

struct bm_ref bm_ref_scratch(struct bm_plan *plan, size_t bytes)
{
    struct bm_block *block = BM_NEW(plan->ctx, struct bm_block, 1);
    *block = (struct bm_block){BM_IN_WORKSPACE, bytes, .first = -1, .last = -1};
    g_ptr_array_add(plan->blocks, block);
    return (struct bm_ref){block, 0};
}

struct bm_ref bm_ref_const(struct bm_plan *plan, enum bm_dtype dtype, size_t count,
                           const void *data)
{
    struct bm_ref ref = bm_ref_scratch(plan, count * bm_dtype_size(dtype));
    ref.block->storage = BM_IN_CONST;
    ref.block->dtype = dtype;
    ref.block->data = data;
    return ref;
}

struct bm_ref bm_ref_share(struct bm_plan *plan, double cycles)
{
    int32_t parts = (int32_t)MIN(cycles / PART_CYCLES, plan->isa->threads);
    if (parts < 2)
        return BM_NO_REF;
    int32_t *pairs = BM_NEW(plan->ctx, int32_t, 2 * (size_t)parts);
    for (ptrdiff_t part = 0; part < parts; part++) {
        pairs[2 * part] = (int32_t)part;
        pairs[2 * part + 1] = parts;
    }
    struct bm_ref ref = bm_ref_const(plan, BM_I32, 2 * (size_t)parts, pairs);
    ref.block->part_bytes = 2 * sizeof *pairs;
    return ref;
}

void bm_ref_alias(struct bm_plan *plan, const struct bm_node *n, struct bm_ref ref)
{
    g_hash_table_insert(plan->refs, (void *)n, bm_copy(plan->ctx, &ref, sizeof ref));
}

struct bm_ref bm_ref_of(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_ref *known = g_hash_table_lookup(plan->refs, n);
    if (known)
        return *known;
    struct bm_ref ref =
        n->data ? bm_ref_const(plan, n->type.dtype, (size_t)bm_type_count(&n->type), n->data)
                : bm_ref_scratch(plan, bm_type_bytes(&n->type));
    bm_ref_alias(plan, n, ref);
    return ref;
}

void bm_allow_in_place(struct bm_plan *plan, const struct bm_node *n, const struct bm_node *input)
{
    struct bm_ref from = bm_ref_of(plan, input);
    struct bm_block *result = bm_ref_of(plan, n).block;
    /* Another input may be a different view of the same memory. */
    for (int i = 0; i < n->n_in; i++)
        if (n->in[i] != input && !n->in[i]->data && bm_ref_of(plan, n->in[i]).block == from.block)
            return;
    if (from.offset == 0 && result->n_may_overwrite < (int)G_N_ELEMENTS(result->may_overwrite))
        result->may_overwrite[result->n_may_overwrite++] = from.block;
}

void bm_record_call(struct bm_plan *plan, const struct bm_kernel *kernel, const void *params,
                    size_t params_size, const struct bm_ref *args, int n_args)
{
    assert(params_size == kernel->params_size && n_args == kernel->n_args);
    int time = (int)plan->calls->len;
    int parts = 1;
    for (int i = 0; i < n_args; i++) {
        struct bm_block *block = args[i].block;
        if (block && block->first < 0)
            block->first = time;
        if (block)
            block->last = time;
        if (block && block->part_bytes)
            parts = (int)(block->bytes / block->part_bytes);
    }
    struct bm_call *call = BM_NEW(plan->ctx, struct bm_call, 1);
    *call = (struct bm_call){kernel, bm_copy(plan->ctx, params, params_size),
                             bm_copy(plan->ctx, args, (size_t)n_args * sizeof *args), plan->node,
                             parts};
    g_ptr_array_add(plan->calls, call);
}
