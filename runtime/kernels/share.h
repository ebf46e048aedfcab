/* Sharing a kernel's work among threads.
 *
 * Such a kernel's last argument is `share`: NULL for all of the work, or else a part's number and
 * how many parts there are. Parts write different results and may run in any order or at once, and
 * no result depends on how the work was cut. Scratch that no other call uses is each part's own. */
#ifndef BM_RUNTIME_SHARE_H
#define BM_RUNTIME_SHARE_H

#include "runtime/kernel.h"

struct bm_range {
    int32_t first, end;
};

/* This part's run of `count` equal pieces of work. It may be empty. */
BM_INLINE struct bm_range bm_share(const int32_t *share, int32_t count)
{
    struct bm_range range = {0, count};
    if (share) {
        range.first = (int32_t)((int64_t)count * share[0] / share[1]);
        range.end = (int32_t)((int64_t)count * (share[0] + 1) / share[1]);
    }
    return range;
}

#endif
