/* The live weights of a BM layer, as one list of int32_t that its kernels walk. For each filter:
 *
 *     bias, shift, then for the branches that add and for those that subtract:
 *         how many there are, then for each:
 *             how many weights it has (never 0), then for each:
 *                 where its input's code is, and the weight, repeated in all four bytes
 *
 * A branch's least weight comes first, and the others are given less that one.
 * A list may give every branch one `length`, and then leaves out how many weights each has. */
#ifndef BM_RUNTIME_BRANCH_LIST_H
#define BM_RUNTIME_BRANCH_LIST_H

#define BM_LIST_BIAS 0
#define BM_LIST_SHIFT 1
#define BM_LIST_BRANCHES 2

#define BM_LIST_OFFSET 0
#define BM_LIST_WEIGHT 1
#define BM_LIST_ENTRY 2 /* the length of one weight's entry */

#endif
