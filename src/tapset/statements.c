// Compiles statements, and the bodies of functions and of probes.
#include "tapset/compiler.h"

static void compile_statement(struct compiler *compiler);

static void compile_block(struct compiler *compiler)
{
    compiler_expect(compiler, "{");
    while (!compiler->failure && !compiler_accept(compiler, "}"))
        compile_statement(compiler);
}

static void compile_if(struct compiler *compiler, const struct token *keyword)
{
    struct scope *scope = compiler->scope;
    node_id outer = scope->branch;
    compiler_expect(compiler, "(");
    node_id condition = compiler_check(compiler, keyword, compile_expression(compiler), false);
    compiler_expect(compiler, ")");
    scope->branch = compiler_select(compiler, keyword, outer, condition, NODE_ZERO);
    compile_statement(compiler);
    if (compiler_accept(compiler, "else")) {
        node_id opposite = compiler_combine(compiler, keyword, NODE_EQUAL, NODE_ZERO, condition);
        scope->branch = compiler_select(compiler, keyword, outer, opposite, NODE_ZERO);
        compile_statement(compiler);
    }
    scope->branch = outer;
}

static void compile_return(struct compiler *compiler, const struct token *keyword)
{
    struct scope *scope = compiler->scope;
    if (token_is(compiler->at, ";") || token_is(compiler->at, "}"))
        return;
    node_id value = compile_expression(compiler);
    if (!scope->has_result && compiler_is_text(compiler, value))
        scope->result = compiler_text(compiler, "");
    scope->has_result = true;
    node_id counts = compiler_select(compiler, keyword, scope->has_left, NODE_ZERO, scope->branch);
    scope->result = compiler_select(compiler, keyword, counts, value, scope->result);
}

// `return` or `next`.
static void compile_leaving(struct compiler *compiler, const struct token *keyword)
{
    struct scope *scope = compiler->scope;
    if (token_is(keyword, "return") != (scope->function != NULL))
        compiler_fail(compiler, keyword, "'%s' is not supported here", keyword->text);
    if (scope->function)
        compile_return(compiler, keyword);
    scope->has_left = compiler_select(compiler, keyword, scope->has_left, NODE_ONE, scope->branch);
}

static void compile_statement(struct compiler *compiler)
{
    if (compiler_accept(compiler, ";") || !compiler_descend(compiler))
        return;
    const struct token *first = compiler->at;
    if (token_is(first, "{"))
        compile_block(compiler);
    else if (compiler_accept(compiler, "if"))
        compile_if(compiler, first);
    else if (compiler_accept(compiler, "return") || compiler_accept(compiler, "next"))
        compile_leaving(compiler, first);
    else
        compile_assignment(compiler);
    compiler_accept(compiler, ";");
    compiler->depth--;
}

// `:long` or `:string`, if it is there. Returns NULL if not.
static const struct token *accept_type(struct compiler *compiler)
{
    if (!compiler_accept(compiler, ":"))
        return NULL;
    if (!token_is(compiler->at, "long") && !token_is(compiler->at, "string"))
        compiler_refuse(compiler, "'long' or 'string'");
    return compiler_take(compiler);
}

static void bind_parameters(struct compiler *compiler, const struct call *call)
{
    size_t count = 0;
    compiler_expect(compiler, "(");
    for (; !compiler->failure && !compiler_accept(compiler, ")"); count++) {
        if (count)
            compiler_expect(compiler, ",");
        if (compiler->at->kind != TOKEN_NAME)
            compiler_refuse(compiler, "a parameter's name");
        const char *name = compiler_take(compiler)->text;
        const struct token *type = accept_type(compiler);
        if (count >= call->count)
            continue;
        if (type)
            compiler_check(compiler, call->name, call->arguments[count], token_is(type, "string"));
        VECTOR_PUSH(&compiler->scope->variables,
                    (struct formula_output){name, call->arguments[count]});
    }
    if (count != call->count)
        compiler_fail(compiler, call->name, "'%s' has %zu parameters, and is given %zu",
                      call->name->text, count, call->count);
}

node_id compile_function_call(struct compiler *compiler, const struct call *call, uint32_t function)
{
    struct scope *caller = compiler->scope;
    struct scope scope = {.function = &compiler->tapset->tokens.items[function],
                          .caller = caller,
                          .branch = NODE_ONE};
    for (const struct scope *outer = caller; outer; outer = outer->caller)
        if (outer->function == scope.function)
            return compiler_fail(compiler, call->name, "recursion is not supported");
    const struct token *after_call = compiler->at;
    compiler->scope = &scope;
    compiler->at = scope.function + 1;
    const struct token *type = accept_type(compiler);
    scope.has_result = type;
    if (type && token_is(type, "string"))
        scope.result = compiler_text(compiler, "");
    bind_parameters(compiler, call);
    compile_block(compiler);
    VECTOR_FREE(&scope.variables);
    compiler->scope = caller;
    if (compiler->failure)
        return NODE_ZERO;
    compiler->at = after_call;
    return scope.result;
}

struct error *tapset_compile(struct tapset *tapset, const struct binding *binding,
                             const struct probe_facts *probe, struct memory_reads *reads,
                             struct formula *formula)
{
    struct scope scope = {.branch = NODE_ONE};
    struct compiler compiler = {tapset, probe, reads, formula, &scope};
    VECTOR_PUSH(&formula->nodes, (struct formula_node){NODE_NUMBER, .number = 0});
    VECTOR_PUSH(&formula->nodes, (struct formula_node){NODE_NUMBER, .number = 1});
    for (size_t i = 0; i < binding->body_count && !compiler.failure; i++) {
        const struct token *body = compiler.at = &tapset->tokens.items[binding->bodies[i]];
        compile_block(&compiler);
        if (scope.variables.count > FORMULA_MAX_OUTPUTS)
            compiler_fail(&compiler, body, "more than %d variables are not supported",
                          FORMULA_MAX_OUTPUTS);
    }
    VECTOR_EACH (variable, &scope.variables)
        VECTOR_PUSH(&formula->outputs, *variable);
    VECTOR_FREE(&scope.variables);
    formula->skips = scope.has_left;
    AUTO_FREE char *failure = compiler.failure;
    return failure ? error_new("%s, so %s is left out", failure, binding->alias) : NULL;
}
