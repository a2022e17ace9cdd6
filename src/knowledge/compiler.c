// GCC and Clang, with their runtimes for C++ and OpenMP.
#include "base/memory.h"
#include "base/text.h"
#include "knowledge/knowledge.h"
#include "knowledge/rule.h"

#include <ctype.h>
#include <string.h>

const struct rule compiler_rules[] = {
    {OF_NATIVE,
     .name = ANY("execute_native_thread_routine", "std::thread::_*", "std::__invoke*",
                 "std::_Function_handler*"),
     .means.owner = CODE_PLUMBING},
    {OF_NATIVE,
     .module_name =
         ANY("libstdc++*", "libc++*", "libgcc_s*", "libgomp*", "libomp.*", "libomp-*", "libiomp*"),
     .means.owner = CODE_SYSTEM},
    {OF_NATIVE, .file = ANY("*/usr/lib/gcc/*", "*/include/c++/*"), .means.owner = CODE_SYSTEM},
    {OF_NATIVE, .name = ANY("std::*"), .means.owner = CODE_SYSTEM},
    {OF_NATIVE, .file = NO_FILE, .name = ANY("operator new*", "operator delete*"),
     .means.owner = CODE_SYSTEM},
    {OF_CODE, .name = ANY("*thread::join*"), .means.wait = WAIT_JOIN},
    {OF_CODE, .name = ANY("*condition_variable::*"), .means.wait = WAIT_WORK},
    {OF_CODE, .name = ANY("*operator()*", "*{lambda*"), .means.is_anonymous = true},
    {OF_TEMPLATE_WORD,
     .name = ANY("__*", "float", "double", "char", "long", "short", "bool", "void", "unsigned",
                 "signed", "const", "true", "false", "lambda", "operator", "array", "tuple",
                 "allocator", "char_traits"),
     .means.is_vague = true},
    {0},
};

const char *compiler_suffix_find(const char *function)
{
    enum { RUST_HASH_LENGTH = 16 };
    // All but the first are followed by a number.
    static const char *const suffixes[] = {" [clone .", ".constprop.", ".isra.",
                                           ".part.",    ".lto_priv.",  ".llvm."};
    const char *end = strchr(function, 0);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *found = strstr(function, suffixes[i]);
        bool is_suffix = found && (!i || isdigit((unsigned char)found[strlen(suffixes[i])]));
        end = is_suffix && found > function && found < end ? found : end;
    }
    if (end - function > RUST_HASH_LENGTH + 3 &&
        text_starts_with(end - RUST_HASH_LENGTH - 3, "::h") &&
        strspn(end - RUST_HASH_LENGTH, "0123456789abcdef") == RUST_HASH_LENGTH)
        end -= RUST_HASH_LENGTH + 3;
    return end;
}
