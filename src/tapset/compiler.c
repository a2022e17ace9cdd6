#include "tapset/compiler.h"

enum { MAX_DEPTH = 200, MAX_STEPS = 50000, MAX_NODES = 4096 };

static const struct token no_more_tokens = {TOKEN_END, "", .file = ""};

static const struct {
    const char *token, *feature;
} unsupported[] = {
    {"while", "a loop"},
    {"for", "a loop"},
    {"foreach", "a loop"},
    {"try", "'try'"},
    {"delete", "'delete'"},
    {"[", "an array"},
    {"<<<", "a statistic"},
    {"->", "a member of a structure (use user_long(ADDRESS + OFFSET))"},
    {"=~", "a regular expression"},
    {"!~", "a regular expression"},
    {"%(", "the preprocessor's %( ... %)"},
};

node_id compiler_fail(struct compiler *compiler, const struct token *token, const char *format, ...)
{
    SCOPED(buffer) message = {0};
    va_list values;
    va_start(values, format);
    buffer_vformat(&message, format, values);
    va_end(values);
    if (!compiler->failure)
        compiler->failure = token_complaint(token, "%s", buffer_text(&message));
    compiler->at = &no_more_tokens;
    return NODE_ZERO;
}

node_id compiler_refuse(struct compiler *compiler, const char *expected)
{
    const struct token *token = compiler->at;
    if (token->kind == TOKEN_BROKEN)
        return compiler_fail(compiler, token, "%s", token->text);
    if (token->kind == TOKEN_EMBEDDED)
        return compiler_fail(compiler, token, "embedded C is not supported");
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (token_is(token, unsupported[i].token))
            return compiler_fail(compiler, token, "%s is not supported", unsupported[i].feature);
    return compiler_fail(compiler, token, "expected %s", expected);
}

const struct token *compiler_take(struct compiler *compiler)
{
    const struct token *token = compiler->at;
    compiler->at += token->kind != TOKEN_END;
    if (++compiler->steps > MAX_STEPS)
        compiler_fail(compiler, token, "the probe is too long, with its functions written out");
    return token;
}

bool compiler_accept(struct compiler *compiler, const char *text)
{
    return token_is(compiler->at, text) && compiler_take(compiler);
}

void compiler_expect(struct compiler *compiler, const char *text)
{
    if (compiler_accept(compiler, text))
        return;
    AUTO_FREE char *quoted = memory_format("'%s'", text);
    compiler_refuse(compiler, quoted);
}

bool compiler_descend(struct compiler *compiler)
{
    if (compiler->depth == MAX_DEPTH)
        compiler_fail(compiler, compiler->at, "this is nested too deeply");
    compiler->depth += !compiler->failure;
    return !compiler->failure;
}

node_id compiler_add(struct compiler *compiler, struct formula_node node)
{
    if (compiler->formula->nodes.count == MAX_NODES)
        compiler_fail(compiler, compiler->at, "the probe has too much to work out");
    if (compiler->failure)
        return NODE_ZERO;
    VECTOR_PUSH(&compiler->formula->nodes, node);
    return (node_id)compiler->formula->nodes.count - 1;
}

node_id compiler_number(struct compiler *compiler, int64_t number)
{
    if (number == 0 || number == 1)
        return (node_id)number;
    return compiler_add(compiler, (struct formula_node){NODE_NUMBER, .number = number});
}

node_id compiler_text(struct compiler *compiler, const char *text)
{
    int64_t length = (int64_t)strnlen(text, FORMULA_MAX_TEXT_BYTES);
    return compiler_add(compiler,
                        (struct formula_node){NODE_TEXT, FORMULA_TEXT, .number = length,
                                              .text = tapset_intern(compiler->tapset, text)});
}

struct formula_node compiler_node(const struct compiler *compiler, node_id node)
{
    return compiler->formula->nodes.items[node];
}

bool compiler_is_text(const struct compiler *compiler, node_id node)
{
    return formula_type_is_text(compiler_node(compiler, node).type);
}

node_id compiler_check(struct compiler *compiler, const struct token *token, node_id node,
                       bool wants_text)
{
    if (compiler_is_text(compiler, node) == wants_text)
        return node;
    return compiler_fail(compiler, token, "'%s' needs a %s here", token->text,
                         wants_text ? "string" : "number");
}

node_id compiler_combine(struct compiler *compiler, const struct token *token, enum node_kind kind,
                         node_id left, node_id right)
{
    bool is_comparison = kind >= NODE_EQUAL && kind <= NODE_AT_LEAST;
    bool takes_text = kind == NODE_JOIN || (is_comparison && compiler_is_text(compiler, left));
    struct formula_node first =
        compiler_node(compiler, compiler_check(compiler, token, left, takes_text));
    struct formula_node second =
        compiler_node(compiler, compiler_check(compiler, token, right, takes_text));
    if (first.kind == NODE_NUMBER && second.kind == NODE_NUMBER) {
        struct formula_value value = formula_calculate(kind, first.number, second.number);
        if (!value.is_missing)
            return compiler_number(compiler, value.number);
    }
    enum formula_type type = kind == NODE_JOIN ? FORMULA_TEXT : FORMULA_INTEGER;
    return compiler_add(compiler, (struct formula_node){kind, type, {left, right}});
}

node_id compiler_select(struct compiler *compiler, const struct token *token, node_id condition,
                        node_id chosen, node_id otherwise)
{
    struct formula_node test =
        compiler_node(compiler, compiler_check(compiler, token, condition, false));
    compiler_check(compiler, token, chosen, compiler_is_text(compiler, otherwise));
    if (test.kind == NODE_NUMBER)
        return test.number ? chosen : otherwise;
    enum formula_type type = compiler_node(compiler, chosen).type;
    if (type != compiler_node(compiler, otherwise).type && otherwise != NODE_ZERO)
        type = formula_type_is_text(type) ? FORMULA_TEXT : FORMULA_INTEGER;
    return compiler_add(compiler,
                        (struct formula_node){NODE_SELECT, type, {condition, chosen, otherwise}});
}
