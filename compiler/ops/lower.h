/* Lowering: a primitive becomes calls to the runtime's kernels. The interpreter runs the list of
 * calls, and the C back end prints it.
 *
 * A kernel is `BM_KERNEL void bm_k_NAME(const struct bm_X_params *p, POINTERS...)`, in a header
 * listed under `kernels` in the makefiles. From those headers the build generates its descriptor,
 * the table of its parameters and its adapter: build-aux/kernels.awk has the rules. */
#ifndef BM_OPS_LOWER_H
#define BM_OPS_LOWER_H

#include "ir/graph.h"

enum bm_isa_id { BM_ISA_PORTABLE, BM_ISA_AVX2, BM_ISA_AVX512, BM_ISA_NEON, BM_ISA_COUNT };

/* An instruction set, as far as tiling and packing depend on it. */
struct bm_isa {
    enum bm_isa_id id;
    const char *name;
    int vector_bytes;
    int registers;
    int threads; /* that may share a large layer; 0 in bm_isas, which counts as 1 */
};
extern const struct bm_isa bm_isas[BM_ISA_COUNT];

/* A field of a kernel's parameters; one without a name ends the table. */
struct bm_param {
    const char *name;
    enum { BM_PARAM_I32, BM_PARAM_I64, BM_PARAM_FLOAT, BM_PARAM_ENUM, BM_PARAM_STRUCT } kind;
    size_t offset, size;
    size_t length;                        /* of an array; 0 for one value */
    const struct bm_param *fields;        /* of a struct */
    const char *(*enumerator)(int value); /* of an enum */
};

typedef void bm_adapter(const void *params, void *const *args);

struct bm_kernel {
    const char *name, *header;
    const char *params_type; /* without "struct" */
    const struct bm_param *params;
    size_t params_size;
    int n_args;
    const char *const *args;            /* each pointer's declaration: "const float *x" */
    bm_adapter *adapters[BM_ISA_COUNT]; /* NULL where this build lacks the instruction set */
};

enum bm_storage { BM_IN_WORKSPACE, BM_IN_CONST, BM_IN_INPUT, BM_IN_OUTPUT, BM_IN_MACHINE };

/* Memory that calls read and write. */
struct bm_block {
    enum bm_storage storage;
    size_t bytes;
    enum bm_dtype dtype; /* of a constant */
    const void *data;    /* of a constant */
    size_t place;        /* a port's number, or an offset in the workspace */
    size_t part_bytes;   /* if each part of a shared call has its own, how far apart they lie */
    int first, last;     /* the calls that use it; -1 if none does */
    struct bm_block *may_overwrite[3];
    int n_may_overwrite;
    struct bm_block *same_as; /* the block whose memory it takes over */
};

/* A place in a block. The zero value is the null pointer. */
struct bm_ref {
    struct bm_block *block;
    size_t offset;
};
#define BM_NO_REF ((struct bm_ref){0})

struct bm_call {
    const struct bm_kernel *kernel;
    const void *params;
    const struct bm_ref *args;
    const struct bm_node *node;
    int parts; /* it is made this many times, perhaps at once */
};

struct bm_plan {
    struct bm_ctx *ctx;
    const struct bm_isa *isa;
    /* An int32_t that integer kernels set to 1 on overflow; null unless someone is watching. */
    struct bm_ref overflow;
    const struct bm_node *node; /* being lowered */
    GHashTable *refs;           /* by node */
    GPtrArray *calls, *blocks;
};

struct bm_plan *bm_plan_new(struct bm_ctx *ctx, const struct bm_isa *isa);

/* Where a node's tensor is. Ports may be aligned only as their element type requires, and a kernel
 * reads and writes nothing outside its blocks. */
struct bm_ref bm_ref_of(struct bm_plan *plan, const struct bm_node *n);

/* Says that n's tensor already exists at `ref`, so it needs no call. */
void bm_ref_alias(struct bm_plan *plan, const struct bm_node *n, struct bm_ref ref);

/* A constant made while lowering, such as packed weights. `data` must last as long as the plan. */
struct bm_ref bm_ref_const(struct bm_plan *plan, enum bm_dtype dtype, size_t count,
                           const void *data);

/* Uninitialised memory, aligned to a vector, that lasts from its first call to its last. */
struct bm_ref bm_ref_scratch(struct bm_plan *plan, size_t bytes);

/* The `share` argument (runtime/kernels/share.h) for a call that takes about `cycles` on one core.
 * It is null unless there are threads and the call is worth them. */
struct bm_ref bm_ref_share(struct bm_plan *plan, double cycles);

static inline struct bm_ref bm_ref_at(struct bm_ref ref, size_t bytes)
{
    return (struct bm_ref){ref.block, ref.offset + bytes};
}

/* Says that the one call that computes n is right even if n's tensor starts where `input`'s does.
 * The memory planner makes it so if nothing needs `input` later. */
void bm_allow_in_place(struct bm_plan *plan, const struct bm_node *n, const struct bm_node *input);

/* Records a call, copying the parameters: BM_CALL(plan, relu, &params, y, x) for bm_k_relu(). */
#define BM_CALL(plan, name, params, ...)                                         \
    do {                                                                         \
        extern const struct bm_kernel bm_kernel_##name;                          \
        const struct bm_ref refs_[] = {__VA_ARGS__};                             \
        bm_record_call(plan, &bm_kernel_##name, params, sizeof *(params), refs_, \
                       (int)G_N_ELEMENTS(refs_));                                \
    } while (0)
void bm_record_call(struct bm_plan *plan, const struct bm_kernel *kernel, const void *params,
                    size_t params_size, const struct bm_ref *args, int n_args);

#endif
