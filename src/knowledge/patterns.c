#include "knowledge/patterns.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

// fnmatch is slow, and nearly every answer is no. So this first seeks the pattern's first letters.
static bool may_match(const char *pattern, const char *text, bool ignores_case)
{
    if (*pattern != '*')
        return *pattern == *text || *pattern == '\\' || *pattern == '[' || *pattern == '?' ||
               (ignores_case && tolower((unsigned char)*pattern) == tolower((unsigned char)*text));
    char letters[16];
    size_t count = 0;
    for (const char *at = pattern + 1; count + 1 < sizeof letters; at++) {
        if (!*at || *at == '*' || *at == '?' || *at == '[' || *at == '\\')
            break;
        letters[count++] = *at;
    }
    letters[count] = 0;
    return ignores_case || strstr(text, letters);
}

static bool begins_alike(const char *pattern, const char *text, bool ignores_case)
{
    size_t length = strcspn(pattern, "*?[\\");
    return !(ignores_case ? strncasecmp : strncmp)(pattern, text, length);
}

bool patterns_match(patterns list, const char *text, bool ignores_case)
{
    for (; list && *list; list++) {
        bool is_against = **list == '!';
        const char *pattern = *list + is_against;
        if (may_match(pattern, text, ignores_case) && begins_alike(pattern, text, ignores_case) &&
            !fnmatch(pattern, text, ignores_case ? FNM_CASEFOLD : 0))
            return !is_against;
    }
    return false;
}
