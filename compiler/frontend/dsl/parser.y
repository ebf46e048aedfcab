/* The DSL's grammar. It knows no operator, layer or attribute by name, and only builds the tree of
 * syntax.h. */

%require "3.6"
%define api.prefix {bm_dsl_}
%define api.pure full
%define api.token.prefix {TOKEN_}
%define api.value.type union
%define api.location.type {struct bm_loc}
%define api.header.include {"frontend/dsl/parser.h"}
%define parse.error custom
%define parse.lac full
%locations
%param {struct bm_reader *r}
%expect 0

%code requires {
#include "frontend/dsl/syntax.h"

struct bm_reader;
}

%code {
#include <inttypes.h>

#include "frontend/dsl/reader.h"
#include "ir/print.h"

#define YYMAXDEPTH 1000
#define YYLLOC_DEFAULT(loc, parts, count) ((loc) = YYRHSLOC(parts, (count) ? 1 : 0))

#define NEW(type, ...) ((type *)bm_copy(r->ctx, &(type){__VA_ARGS__}, sizeof(type)))
#define EXPR(what, where, ...) NEW(struct bm_expr, .kind = BM_EXPR_##what, .loc = where, __VA_ARGS__)
#define STMT(what, where, ...) NEW(struct bm_stmt, .kind = BM_STMT_##what, .loc = where, __VA_ARGS__)
#define ITEM(where, ...) NEW(struct bm_item, .loc = where, __VA_ARGS__)
#define BINARY(a, sign, where, b) EXPR(BINARY, where, .left = a, .op = sign, .right = b)

static GPtrArray *with(GPtrArray *list, void *entry)
{
    if (entry)
        g_ptr_array_add(list, entry);
    return list;
}
#define ONLY(entry) with(bm_list(r->ctx), entry)

/* With custom reports, bison calls this only when its stack is full. */
static void yyerror(const struct bm_loc *loc, struct bm_reader *r, G_GNUC_UNUSED const char *message)
{
    bm_error(r->ctx, loc, "brackets and signs nest past the limit of %d", YYMAXDEPTH);
}
}

%token END 0 "the end of the file"
%token NEWLINE "the end of the line"
%token <const char *> NAME "a name" DTYPE "a type" STRING "a string"
%token <int64_t> INTEGER "an integer"
%token <double> REAL "a number"
%token TWO_TO_THE_63 "an integer past 64 bits"
%token BMN "'bmn'" INPUT "'input'" OUTPUT "'output'" DIM "'dim'" META "'meta'" DATA "'data'"
%token WEIGHTS "'weights'" BLOCK "'block'" LAYER "'layer'" RETURN "'return'" IF "'if'"
%token FOR "'for'" ELSE "'else'" IN "'in'" WORD "'word'"
%token FLOOR_DIVIDE "'//'" EQUAL "'=='" UNEQUAL "'!='" AT_MOST "'<='" AT_LEAST "'>='"
%token AND "'&&'" OR "'||'"

%type <GPtrArray *> statements body targets parameters parameter_list arguments argument_list
%type <GPtrArray *> values value_list
%type <struct bm_stmt *> statement definition heading conditional
%type <struct bm_item *> parameter argument
%type <struct bm_expr *> expr type
%type <struct bm_origin> origin

%left OR
%left AND
%nonassoc EQUAL UNEQUAL '<' '>' AT_MOST AT_LEAST
%left '+' '-'
%left '*' '/' '%' FLOOR_DIVIDE
%precedence UNARY
%precedence '[' '{'

%%

file: statements { r->program = $1; };

statements:
  statement                       { $$ = ONLY($1); }
| statements separator statement  { $$ = with($1, $3); };

separator: NEWLINE | ';';

statement:
  %empty                          { $$ = NULL; }
| version                         { $$ = NULL; }
| expr                            { $$ = STMT(EXPR, @1, .expr = $1); }
| targets '=' expr origin         { $$ = STMT(ASSIGN, @1, .items = $1, .expr = $3, .origin = $4); }
| NAME ':' type '=' expr origin   { $$ = STMT(ASSIGN, @1, .items = ONLY(ITEM(@1, .name = $1)),
                                              .type = $3, .expr = $5, .origin = $6); }
| INPUT NAME ':' type             { $$ = STMT(INPUT, @2, .name = $2, .text = $2, .type = $4); }
| INPUT NAME STRING ':' type      { $$ = STMT(INPUT, @2, .name = $2, .text = $3, .type = $5); }
| OUTPUT argument_list            { $$ = STMT(OUTPUT, @1, .items = $2); }
| DIM NAME '=' expr               { $$ = STMT(DIM, @2, .name = $2, .expr = $4); }
| META STRING '=' STRING          { $$ = STMT(META, @1, .name = $2, .text = $4); }
| DATA NAME STRING                { $$ = STMT(DATA, @2, .name = $2, .text = $3); }
| WEIGHTS expr                    { $$ = STMT(WEIGHTS, @1, .expr = $2); }
| RETURN expr                     { $$ = STMT(RETURN, @1, .expr = $2); }
| FOR NAME IN expr body           { $$ = STMT(FOR, @1, .name = $2, .expr = $4, .body = $5); }
| conditional
| definition;

/* Checked at once, before any syntax that a later version may have. */
version: BMN INTEGER {
    if ($2 < 1 || $2 > BM_DSL_VERSION) {
        bm_error(r->ctx, &@2, "this file is in version %" PRId64 " of the language, and this bmcc "
                 "reads up to version %d", $2, BM_DSL_VERSION);
        if ($2 > BM_DSL_VERSION)
            bm_note(r->ctx, "it needs a newer bmcc");
        YYABORT;
    }
};

targets:
  NAME                            { $$ = ONLY(ITEM(@1, .name = $1)); }
| targets ',' NAME                { $$ = with($1, ITEM(@3, .name = $3)); };

origin:
  %empty                          { $$ = (struct bm_origin){NULL, NULL}; }
| '@' STRING                      { $$ = (struct bm_origin){$2, NULL}; }
| '@' STRING STRING               { $$ = (struct bm_origin){$2, $3}; };

body: '{' statements '}'          { $$ = $2; };

conditional:
  IF expr body                    { $$ = STMT(IF, @1, .expr = $2, .body = $3); }
| IF expr body ELSE body          { $$ = STMT(IF, @1, .expr = $2, .body = $3, .otherwise = $5); }
| IF expr body ELSE conditional   { $$ = STMT(IF, @1, .expr = $2, .body = $3,
                                              .otherwise = ONLY($5)); };

definition:
  heading
| heading body                    { $$ = $1; $$->body = $2; }
| heading '=' expr                { $$ = $1; $$->body = ONLY(STMT(RETURN, @3, .expr = $3)); };

heading:
  BLOCK NAME '(' parameters ')'   { $$ = STMT(BLOCK, @2, .name = $2, .items = $4); }
| LAYER NAME '(' parameters ')'   { $$ = STMT(LAYER, @2, .name = $2, .items = $4); };

parameters: %empty { $$ = ONLY(NULL); } | parameter_list | parameter_list ',';
parameter_list:
  parameter                       { $$ = ONLY($1); }
| parameter_list ',' parameter    { $$ = with($1, $3); };
parameter:
  NAME                            { $$ = ITEM(@1, .name = $1); }
| NAME '=' expr                   { $$ = ITEM(@1, .name = $1, .expr = $3); }
| '*' NAME                        { $$ = ITEM(@2, .name = $2, .takes_rest = true); };

arguments: %empty { $$ = ONLY(NULL); } | argument_list | argument_list ',';
argument_list:
  argument                        { $$ = ONLY($1); }
| argument_list ',' argument      { $$ = with($1, $3); };
argument:
  expr                            { $$ = ITEM(@1, .expr = $1); }
| NAME '=' expr                   { $$ = ITEM(@1, .name = $1, .expr = $3); }
| STRING '=' expr                 { $$ = ITEM(@1, .name = $1, .expr = $3); };

values: %empty { $$ = ONLY(NULL); } | value_list | value_list ',';
value_list:
  expr                            { $$ = ONLY(ITEM(@1, .expr = $1)); }
| value_list ',' expr             { $$ = with($1, ITEM(@3, .expr = $3)); };

type:
  DTYPE '[' values ']'            { $$ = EXPR(TYPE, @1, .name = $1, .items = $3); }
| DTYPE '[' values ']' WORD '(' arguments ')'
                                  { $$ = EXPR(TYPE, @1, .name = $1, .items = $3, .word = $7); };

expr:
  INTEGER                         { $$ = EXPR(LITERAL, @1, .value = bm_val_int($1)); }
| '-' TWO_TO_THE_63               { $$ = EXPR(LITERAL, @1, .value = bm_val_int(INT64_MIN)); }
| REAL                            { $$ = EXPR(LITERAL, @1, .value = bm_val_real($1)); }
| STRING                          { $$ = EXPR(LITERAL, @1, .value = bm_val_string($1)); }
| NAME                            { $$ = EXPR(NAME, @1, .name = $1); }
| NAME '(' arguments ')'          { $$ = EXPR(CALL, @1, .name = $1, .items = $3); }
| '[' values ']'                  { $$ = EXPR(LIST, @1, .items = $2); }
| type %prec UNARY
| type '{' values '}'             { $$ = EXPR(CONSTANT, @1, .left = $1, .items = $3); }
| '(' expr ')'                    { $$ = $2; $$->in_parentheses = true; }
| expr '[' expr ']'               { $$ = EXPR(INDEX, @2, .left = $1, .right = $3); }
| '-' expr %prec UNARY            { $$ = EXPR(UNARY, @1, .op = '-', .right = $2); }
| '!' expr %prec UNARY            { $$ = EXPR(UNARY, @1, .op = '!', .right = $2); }
| expr '*' expr                   { $$ = BINARY($1, '*', @2, $3); }
| expr '/' expr                   { $$ = BINARY($1, '/', @2, $3); }
| expr '%' expr                   { $$ = BINARY($1, '%', @2, $3); }
| expr FLOOR_DIVIDE expr          { $$ = BINARY($1, BM_FLOOR_DIVIDE, @2, $3); }
| expr '+' expr                   { $$ = BINARY($1, '+', @2, $3); }
| expr '-' expr                   { $$ = BINARY($1, '-', @2, $3); }
| expr '<' expr                   { $$ = BINARY($1, '<', @2, $3); }
| expr '>' expr                   { $$ = BINARY($1, '>', @2, $3); }
| expr AT_MOST expr               { $$ = BINARY($1, BM_AT_MOST, @2, $3); }
| expr AT_LEAST expr              { $$ = BINARY($1, BM_AT_LEAST, @2, $3); }
| expr EQUAL expr                 { $$ = BINARY($1, BM_EQUAL, @2, $3); }
| expr UNEQUAL expr               { $$ = BINARY($1, BM_UNEQUAL, @2, $3); }
| expr AND expr                   { $$ = BINARY($1, BM_AND, @2, $3); }
| expr OR expr                    { $$ = BINARY($1, BM_OR, @2, $3); };

%%

static bool among(yysymbol_kind_t symbol, const yysymbol_kind_t *symbols, int count)
{
    for (int i = 0; i < count; i++)
        if (symbols[i] == symbol)
            return true;
    return false;
}

/* What could have stood here. After a value that is mostly operators, so only what would close the
 * value is named. */
static const char *expectation(struct bm_ctx *ctx, const yysymbol_kind_t *symbols, int count)
{
    if (among(YYSYMBOL_INPUT, symbols, count))
        return "a statement";
    if (among(YYSYMBOL_REAL, symbols, count))
        return "a value";
    if (among(YYSYMBOL_NEWLINE, symbols, count))
        return yysymbol_name(YYSYMBOL_NEWLINE);
    bool after_value = among(YYSYMBOL_OR, symbols, count);
    GString *text = bm_string(ctx);
    for (int i = 0; i < count; i++) {
        const char *name = yysymbol_name(symbols[i]);
        if (!after_value || strpbrk(name, ",)]{}"))
            g_string_append_printf(text, "%s%s", text->len ? " or " : "", name);
    }
    return text->str;
}

static int yyreport_syntax_error(const yypcontext_t *context, struct bm_reader *r)
{
    yysymbol_kind_t symbols[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, symbols, YYNTOKENS);
    bm_reader_unexpected(r, yysymbol_name(yypcontext_token(context)),
                         expectation(r->ctx, symbols, count));
    return 0;
}
