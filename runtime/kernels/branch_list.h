/* The live weights of a BM layer, as one list of int32_t that its kernels walk. For each filter:
 *
 *     bias, shift, then for the branches that add and for those that subtract:
 *         how many runs of them there are, then for each:
 *             the length of its branches (never 0), how many it has, and their entries
 *
 * An entry has a weight in its low byte, and above that where its input's code is.
 * A branch's least weight comes first, and the others are given less that one.
 * A list may give every branch one `length`, and then each sign is one run, with only its count. */
#ifndef BM_RUNTIME_BRANCH_LIST_H
#define BM_RUNTIME_BRANCH_LIST_H

#include "runtime/kernel.h"

#define BM_LIST_BIAS 0
#define BM_LIST_SHIFT 1
#define BM_LIST_BRANCHES 2

#define BM_LIST_REACH (INT32_C(1) << 24) /* the bytes of codes that entries can point into */

BM_INLINE ptrdiff_t bm_entry_offset(int32_t entry)
{
    return (ptrdiff_t)((uint32_t)entry >> 8);
}

#endif
