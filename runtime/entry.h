/* What a generated entry point needs to find its tensors. Offsets are in bytes. */
#ifndef BM_RUNTIME_ENTRY_H
#define BM_RUNTIME_ENTRY_H

#include "runtime/kernel.h"

#ifdef __GNUC__
#define BM_ALIGNED(bytes) __attribute__((aligned(bytes)))
#else
#define BM_ALIGNED(bytes)
#endif

BM_INLINE void *bm_at(void *base, size_t offset)
{
    return (char *)base + offset;
}

BM_INLINE const void *bm_from(const void *base, size_t offset)
{
    return (const char *)base + offset;
}

/* The first address from `memory` on that is a multiple of `bytes`, a power of two. */
BM_INLINE void *bm_align(void *memory, size_t bytes)
{
    return bm_at(memory, (size_t)(0 - (uintptr_t)memory) & (bytes - 1));
}

#endif
