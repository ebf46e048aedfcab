/* Numbers, arrays and kernel parameters as C99 initialisers. */
#ifndef BM_BACKENDS_C_LITERAL_H
#define BM_BACKENDS_C_LITERAL_H

#include "ops/lower.h"

void bm_append_c_float(GString *out, float value);

/* The elements of a constant block, between braces, on indented lines. */
void bm_append_c_array(GString *out, const struct bm_block *block);

/* The same as a string of its bytes, which starts on a new line. */
void bm_append_c_bytes(GString *out, const struct bm_block *block);

/* A struct's fields by name, between braces, leaving out those that are zero. */
void bm_append_c_params(GString *out, const struct bm_param *fields, const void *params);

#endif
