#include "knowledge/kernel_name.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// Names stay mangled when they are too long for a demangler, so this reads only their scopes: each
// is a length and that many letters. SYCL names a kernel after a type, with "TS" in front.
static void append_mangled(struct buffer *out, const char *at)
{
    at += strspn(at, "TSL");
    bool is_nested = *at == 'N';
    at += is_nested;
    for (size_t count = 0; isdigit((unsigned char)*at) && (is_nested || !count); count++) {
        char *word;
        size_t length = strtoul(at, &word, 10);
        length = strnlen(word, length);
        buffer_append_text(out, count ? "::" : "");
        buffer_append(out, word, length);
        at = word + length;
    }
}

// The name is the last word outside all brackets, since a return type comes before it.
static void append_demangled(struct buffer *out, const char *at)
{
    size_t start = out->size, depth = 0;
    bool is_after_space = false;
    for (; *at; at++) {
        if (*at == '<' || *at == '(' || *at == '[') {
            depth++;
        } else if (depth) {
            depth -= *at == '>' || *at == ')' || *at == ']';
        } else if (*at == ' ') {
            is_after_space = true;
        } else {
            out->size = is_after_space ? start : out->size;
            is_after_space = false;
            buffer_append_byte(out, (uint8_t)*at);
        }
    }
}

void kernel_name_append(struct buffer *out, const char *signature)
{
    if (text_starts_with(signature, "_Z"))
        append_mangled(out, signature + strlen("_Z"));
    else
        append_demangled(out, signature);
}
