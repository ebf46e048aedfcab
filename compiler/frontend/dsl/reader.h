/* What lexer.l, parser.y and reader.c share. The scanner cuts text into tokens; the reader stands
 * between it and the parser, and decides which newlines and keywords count. */
#ifndef BM_FRONTEND_DSL_READER_H
#define BM_FRONTEND_DSL_READER_H

#include "frontend/dsl/parser.h"

struct bm_token {
    int kind;
    BM_DSL_STYPE value;
    struct bm_loc loc;
};

struct bm_reader {
    struct bm_ctx *ctx;
    void *scanner;
    const char *cursor;  /* what the scanner takes next, in the file's own text */
    struct bm_loc place; /* of the cursor */
    struct bm_token scanned;
    bool looked_ahead;        /* the parser has yet to get `scanned` */
    struct bm_token last;     /* the newest that the parser got */
    struct bm_token previous; /* the one before */
    int before_previous;      /* and the kind of the one before that */
    int braces;               /* that are open */
    int open;                 /* parentheses and square brackets that are */
    struct bm_loc outermost;  /* of those */
    GPtrArray *program;
};

/* In lexer.l. */
void bm_scanner_open(struct bm_reader *r, const char *text, size_t size);
void bm_scanner_close(struct bm_reader *r);
int bm_scan(void *scanner);

/* For the scanner. Those that return a token's kind fill in r->scanned, or report an error. */
void bm_reader_advance(struct bm_reader *r, int bytes);
void bm_reader_start_line(struct bm_reader *r);
int bm_reader_name(struct bm_reader *r, const char *text);
int bm_reader_integer(struct bm_reader *r, const char *text);
int bm_reader_real(struct bm_reader *r, const char *text);
int bm_reader_string(struct bm_reader *r, const char *text, int length, int quote_bytes);
int bm_reader_refuse(struct bm_reader *r, const char *message);
int bm_reader_stray(struct bm_reader *r);

/* For the parser. */
int bm_dsl_lex(BM_DSL_STYPE *value, struct bm_loc *loc, struct bm_reader *r);
void bm_reader_unexpected(struct bm_reader *r, const char *found, const char *expected);

#endif
