/* The DSL's tokens. Typeset dashes, quotes and spaces, as pasted from a paper, read as plain ones.
 * Keywords and element types leave here as names: see reader.c. No rule may use REJECT or trailing
 * context, for which flex keeps a buffer that a long string would overflow. */

%top{
#include "frontend/dsl/reader.h"
}

%option reentrant prefix="bm_scan_" extra-type="struct bm_reader *"
%option 8bit never-interactive nodefault noinput nounput noyywrap warn

%{
#define YY_DECL int bm_scan(yyscan_t yyscanner)
#define YY_USER_ACTION bm_reader_advance(yyextra, (int)yyleng);
%}

space     [ \t\f\v]|\xC2\xA0|\xE2\x80[\x80-\x8B\xAF]|\xEF\xBB\xBF
dash      -|\xE2\x80[\x90-\x95]|\xE2\x88\x92
curly     \xE2\x80[\x98\x99\x9C-\x9E]
uncurly   [^\r\n\xE2]|\xE2[^\x80\r\n]|\xE2\x80[^\x98\x99\x9C-\x9E\r\n]
name      [A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z0-9_]+)*
exponent  [eE][-+]?[0-9]+
real      ([0-9]+\.[0-9]*|\.[0-9]+){exponent}?|[0-9]+{exponent}

%%

{space}+                    ;
#[^\r\n]*                   ;
\r\n|\r|\n                  { bm_reader_start_line(yyextra); return TOKEN_NEWLINE; }

{name}                      return bm_reader_name(yyextra, yytext);
[0-9]+                      return bm_reader_integer(yyextra, yytext);
{real}                      return bm_reader_real(yyextra, yytext);

\"([^"\\\r\n]|\\[^\r\n])*\" |
'([^'\\\r\n]|\\[^\r\n])*'   return bm_reader_string(yyextra, yytext, (int)yyleng, 1);
{curly}{uncurly}*{curly}    return bm_reader_string(yyextra, yytext, (int)yyleng, 3);
["']|{curly}                return bm_reader_refuse(yyextra, "this string has no closing quote");

{dash}                      return '-';
\xC3\x97                    return '*';
"//"                        return TOKEN_FLOOR_DIVIDE;
"=="                        return TOKEN_EQUAL;
"!="                        return TOKEN_UNEQUAL;
"<="                        return TOKEN_AT_MOST;
">="                        return TOKEN_AT_LEAST;
"&&"                        return TOKEN_AND;
"||"                        return TOKEN_OR;
"->"                        return bm_reader_refuse(yyextra, "layers are joined by '-', not '->'");
[][(){}+*/%<>!=,:;@]        return yytext[0];

.                           return bm_reader_stray(yyextra);
<<EOF>>                     { bm_reader_advance(yyextra, 0); return TOKEN_END; }

%%

void bm_scanner_open(struct bm_reader *r, const char *text, size_t size)
{
    if (yylex_init_extra(r, &r->scanner) != 0)
        g_error("out of memory");
    yy_scan_bytes(text, (int)size, r->scanner);
}

void bm_scanner_close(struct bm_reader *r)
{
    yylex_destroy(r->scanner);
}
