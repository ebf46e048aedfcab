/* The kinds of value that options take, and what a reader of another kind is made from. */
#ifndef BM_DRIVER_OPTION_VALUE_H
#define BM_DRIVER_OPTION_VALUE_H

#include "driver/option_table.h"

/* Each fills the option's field, which has the type shown. */
bm_option_reader bm_option_flag;     /* bool */
bm_option_reader bm_option_text;     /* const char *, not empty */
bm_option_reader bm_option_count;    /* int, 1 or more */
bm_option_reader bm_option_seed;     /* uint64_t */
bm_option_reader bm_option_fraction; /* float, above 0 and at most 1 */
bm_option_reader bm_option_amount;   /* float, 0 or more */
bm_option_reader bm_option_choice;   /* an enum that counts the option's choices from 1 */
bm_option_reader bm_option_dim;      /* GHashTable *, of names to int64_t * */
bm_option_reader bm_option_shape;    /* GHashTable *, of names to struct bm_ints * */
bm_option_reader bm_option_binding;  /* GHashTable *, of names to texts */

void *bm_option_field(struct bm_options *o, const struct bm_option *option);

/* Says that the value must be `expected`, and returns false. */
bool bm_refuse_value(struct bm_options *o, const struct bm_option *option, const char *text,
                     const char *expected);

/* The place of `text` in a list that ends in NULL; or -1, after an error. */
int bm_choose_value(struct bm_options *o, const struct bm_option *option, const char *text,
                    const char *const *choices);

/* Reads a finite number that ends at the character `last`; returns what follows, or NULL. */
const char *bm_scan_real(const char *text, char last, float *value);

#endif
