#include "codec/json_keys.h"

enum { MAX_ALTERNATIVES = 12 };

// Where a new successor of `previous` goes, or NULL if it has as many as are worth trying.
static struct json_key **free_link(struct json_key *previous)
{
    struct json_key **link = &previous->next;
    for (int tried = 0; *link; link = &(*link)->alternative)
        if (++tried == MAX_ALTERNATIVES)
            return NULL;
    return link;
}

struct json_key *json_keys_learn(struct json_keys *keys, struct json_key *previous,
                                 struct json_scan *scan)
{
    const char *run = scan->at;
    struct json_value name = {.text = run, .type = JSON_STRING};
    enum json_step step = json_next_member(scan, previous == &keys->start, &name);
    size_t length = (size_t)(scan->at - run);
    keys->unlearned.step = (uint8_t)step;
    keys->unlearned.meaning = step == JSON_MORE ? keys->meaning_of(name) : 0;
    keys->unlearned_name = name;

    struct json_key **link = previous == &keys->unlearned ? NULL : free_link(previous);
    if (!link || step == JSON_FAILED || scan->flaws || name.type != JSON_STRING ||
        length >= JSON_MAX_RUN)
        return &keys->unlearned;
    if (keys->count == JSON_MAX_KEYS) {
        // Starts afresh, since a long file moves on from one kind of object to another.
        keys->count = 0;
        keys->start.next = NULL;
        return &keys->unlearned;
    }
    struct json_key *key = *link = &keys->learned[keys->count++];
    *key = (struct json_key){.run_length = (uint8_t)length,
                             .name_offset = (uint8_t)(name.text - run),
                             .name_length = (uint8_t)name.length,
                             .meaning = keys->unlearned.meaning,
                             .step = (uint8_t)step};
    memcpy(key->run, run, length);
    for (size_t i = 0; i < length; i++)
        key->masks[i / JSON_BLOCK] |= 1u << i % JSON_BLOCK;
    return key;
}
