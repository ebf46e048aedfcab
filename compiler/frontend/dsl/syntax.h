/* The syntax tree of a .bmn file. It lives in the context's arena, and so does the file's text,
 * into which locations point. */
#ifndef BM_FRONTEND_DSL_SYNTAX_H
#define BM_FRONTEND_DSL_SYNTAX_H

#include "frontend/dsl/value.h"

/* A binary operator is its character, or one of these. */
enum { BM_FLOOR_DIVIDE = 256, BM_EQUAL, BM_UNEQUAL, BM_AT_MOST, BM_AT_LEAST, BM_AND, BM_OR };

enum bm_expr_kind {
    BM_EXPR_LITERAL,  /* value */
    BM_EXPR_NAME,     /* name */
    BM_EXPR_LIST,     /* [items] */
    BM_EXPR_TYPE,     /* name[items] word(word), or without a number format */
    BM_EXPR_CONSTANT, /* left {items} */
    BM_EXPR_CALL,     /* name(items) */
    BM_EXPR_INDEX,    /* left[right] */
    BM_EXPR_UNARY,    /* op right */
    BM_EXPR_BINARY,   /* left op right */
};

struct bm_expr {
    enum bm_expr_kind kind;
    struct bm_loc loc;
    struct bm_val value;
    const char *name;
    GPtrArray *items, *word; /* of struct bm_item */
    int op;
    const struct bm_expr *left, *right;
    bool in_parentheses;
};

/* One of several between commas. An argument has an expression and may have a name; a parameter has
 * a name and may have a default. */
struct bm_item {
    struct bm_loc loc;
    const char *name;
    const struct bm_expr *expr;
    bool takes_rest; /* *name: a list of the remaining arguments */
};

enum bm_stmt_kind {
    BM_STMT_EXPR,    /* expr */
    BM_STMT_ASSIGN,  /* items: type = expr @ origin */
    BM_STMT_INPUT,   /* input name "text": type */
    BM_STMT_OUTPUT,  /* output items */
    BM_STMT_DIM,     /* dim name = expr */
    BM_STMT_META,    /* meta "name" = "text" */
    BM_STMT_DATA,    /* data name "text" */
    BM_STMT_WEIGHTS, /* weights expr */
    BM_STMT_BLOCK,   /* block name(items) {body}; without a body, it is built in */
    BM_STMT_LAYER,   /* layer name(items) {body} */
    BM_STMT_RETURN,  /* return expr */
    BM_STMT_IF,      /* if expr {body} else {otherwise} */
    BM_STMT_FOR,     /* for name in expr {body} */
};

/* @ "node" "op": where a dump says that a node came from. */
struct bm_origin {
    const char *node, *op;
};

struct bm_stmt {
    enum bm_stmt_kind kind;
    struct bm_loc loc;
    const char *name, *text;
    GPtrArray *items;
    const struct bm_expr *type, *expr;
    struct bm_origin origin;
    GPtrArray *body, *otherwise; /* of struct bm_stmt */
};

static inline const struct bm_item *bm_item_at(const GPtrArray *items, guint i)
{
    return g_ptr_array_index(items, i);
}

/* The statements of `text`, which a NUL follows; NULL after an error. The prelude has no `path`. */
GPtrArray *bm_dsl_read(struct bm_ctx *ctx, const char *path, const char *text, size_t size);

#endif
