/* Files that the user gave. bmcc remembers each, so as never to write over it, and knows what a
 * failed download leaves in a file's place. */
#ifndef BM_BASE_INPUT_H
#define BM_BASE_INPUT_H

#include "base/context.h"

/* Like bm_read_file(). Also NULL, after an error with the remedy, for an empty file, a Git LFS
 * pointer or a web page. */
const char *bm_read_input(struct bm_ctx *ctx, const char *path, size_t *size);

/* The same checks, for a file that a library will read. */
bool bm_check_input(struct bm_ctx *ctx, const char *path);

/* Only remembers it. */
void bm_note_input(const char *path);

/* Whether `path` leads to such a file, by any name or link. */
bool bm_is_input(const char *path);

#endif
