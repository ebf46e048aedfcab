/* Reading and writing the report's JSON. A path is keys with dots between them: "paper.bm.exp". */
#ifndef BM_DRIVER_REPORT_FIELDS_H
#define BM_DRIVER_REPORT_FIELDS_H

#include <jansson.h>

#include "base/context.h"

/* NULL if there is none. */
json_t *bm_field(const json_t *object, const char *path);

/* 0 if there is none. */
int64_t bm_field_count(const json_t *object, const char *path);

/* As it is shown: a count with commas, a ratio to `decimals` places, a text as it is, or "". */
const char *bm_field_text(struct bm_ctx *ctx, const json_t *object, const char *path, int decimals);

/* Takes over `value`, and makes the objects on the way to it. */
void bm_set_field(json_t *object, const char *path, json_t *value);

/* Adds to a count in a row, and to the same in the report's "total". */
void bm_add_count(json_t *report, json_t *row, const char *path, int64_t count);

/* A user's text, which need not be UTF-8 and may be NULL. */
json_t *bm_json_text(const char *text);

#endif
