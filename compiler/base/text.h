/* Turning users' text and numbers into pieces of generated files and messages. */
#ifndef BM_BASE_TEXT_H
#define BM_BASE_TEXT_H

#include "base/context.h"

/* `text` as ASCII letters, digits and single underscores, starting with a letter. */
const char *bm_identifier(struct bm_ctx *ctx, const char *text);

/* `text` with every character replaced that could end or extend a C or Verilog comment. */
const char *bm_comment_text(struct bm_ctx *ctx, const char *text);

/* Appends the shortest decimal that reads back as `value`: "1.0", "2.5e-07", "inf" or "nan". */
void bm_append_float(GString *out, float value);

/* 1234567 as "1,234,567". */
const char *bm_thousands(struct bm_ctx *ctx, int64_t value);

/* Sorts strings by their bytes, whatever the locale. */
void bm_sort_names(GPtrArray *names);

/* The entry of a NULL-terminated list that `word` is most likely a slip for, or NULL. */
const char *bm_nearest(const char *word, const char *const *candidates);

/* The embedded file `path`, with each @KEY@ replaced. The arguments are pairs of key and value,
 * then NULL. Values are not searched for further keys. */
void bm_append_template(GString *out, const char *path, ...) G_GNUC_NULL_TERMINATED;

#endif
