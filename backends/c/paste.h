/* Pasting the runtime's headers into a generated file. */
#ifndef BM_BACKENDS_C_PASTE_H
#define BM_BACKENDS_C_PASTE_H

#include "ops/lower.h"

struct bm_paste {
    GString *out;
    const struct bm_isa *isa;
    GHashTable *done; /* the texts already in `out` */
};

/* Appends a header, once, with each local include replaced by what it names. */
void bm_paste_header(struct bm_paste *paste, const char *name);

#endif
