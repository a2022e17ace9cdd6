// fnmatch is slow, a name meets hundreds of patterns, and nearly every answer is no. So a text's
// pairs of neighbouring letters are noted once, and a pattern with a pair that the text lacks is
// not tried: "*nanosleep*" cannot match "solve", which has no "na".
#include "knowledge/patterns.h"

#include <fnmatch.h>

// A letter's place in `pairs`, which is the same for both of its cases.
static unsigned place_of(char letter)
{
    return (unsigned char)letter % PAIR_PLACES;
}

void pattern_text_init(struct pattern_text *text, const char *letters)
{
    *text = (struct pattern_text){.letters = letters};
    for (; letters[0] && letters[1]; letters++)
        text->pairs[place_of(letters[0])] |= UINT32_C(1) << place_of(letters[1]);
}

static bool is_plain(char letter)
{
    return letter && letter != '*' && letter != '?' && letter != '[' && letter != '\\';
}

// Judges by the pattern's first run of plain letters.
static bool may_match(const char *pattern, const struct pattern_text *text)
{
    if (*pattern == '*')
        pattern++;
    else if (place_of(*pattern) != place_of(*text->letters))
        return *pattern && !is_plain(*pattern);
    for (bool has_first = is_plain(*pattern); has_first && is_plain(pattern[1]); pattern++)
        if (!(text->pairs[place_of(pattern[0])] >> place_of(pattern[1]) & 1))
            return false;
    return true;
}

bool patterns_match(patterns list, const struct pattern_text *text, bool ignores_case)
{
    for (; list && *list; list++) {
        bool is_against = **list == '!';
        const char *pattern = *list + is_against;
        if (may_match(pattern, text) &&
            !fnmatch(pattern, text->letters, ignores_case ? FNM_CASEFOLD : 0))
            return !is_against;
    }
    return false;
}
