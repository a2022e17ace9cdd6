// json_keys.h: reads the keys of many similar objects by recognising them rather than parsing them.
//
// One writer puts the very same bytes between one value and the next: a comma, some white space,
// the key and a colon. Each such run is parsed once and kept in a tree whose paths are the
// sequences of keys seen so far. From then on a key costs one comparison of two vectors, and comes
// with its meaning. What the tree holds changes the speed, and never the result.
#pragma once
#include "codec/json_scan.h"

enum { JSON_MAX_RUN = 4 * JSON_BLOCK, JSON_MAX_KEYS = 256 };

struct json_key {
    _Alignas(JSON_BLOCK) char run[JSON_MAX_RUN];
    uint32_t masks[JSON_MAX_RUN / JSON_BLOCK]; // A bit for each byte of each block of `run`.
    struct json_key *next, *alternative;
    uint8_t run_length;
    uint8_t name_offset, name_length; // In `run`.
    uint8_t meaning;
    uint8_t step; // enum json_step
};

// Set `meaning_of` in a zeroed struct. It must not move afterwards.
struct json_keys {
    uint8_t (*meaning_of)(struct json_value name);
    struct json_key start;            // Stands before the first key of an object.
    struct json_key unlearned;        // Stands for a key that is not in the tree.
    struct json_value unlearned_name; // And its name.
    size_t count;
    struct json_key learned[JSON_MAX_KEYS];
};

// `json_keys_next` for a run that the tree does not have.
struct json_key *json_keys_learn(struct json_keys *keys, struct json_key *previous,
                                 struct json_scan *scan);

static inline bool json_key_is_at(const struct json_key *key, const char *at)
{
#pragma GCC unroll 4
    for (size_t block = 0; block < JSON_MAX_RUN / JSON_BLOCK; block++) {
        if (block && !key->masks[block])
            break;
        if (~json_block_equals(at + block * JSON_BLOCK, key->run + block * JSON_BLOCK) &
            key->masks[block])
            return false;
    }
    return true;
}

// Does as `json_next_member` at `*at`, which it moves; the result is the key's `step`. `previous`
// is `&keys->start` just inside an object, and after that what the last call returned.
__attribute__((always_inline)) static inline struct json_key *
json_keys_next(struct json_keys *keys, struct json_key *previous, struct json_scan *scan,
               const char **at)
{
    for (struct json_key *key = previous->next; key; key = key->alternative) {
        if (json_key_is_at(key, *at)) {
            *at += key->run_length;
            return key;
        }
    }
    scan->at = *at;
    struct json_key *key = json_keys_learn(keys, previous, scan);
    *at = scan->at;
    return key;
}

// The name of the key that was just returned, as a view of the text before its value.
static inline struct json_value json_keys_name(const struct json_keys *keys,
                                               const struct json_key *key, const char *value)
{
    if (key == &keys->unlearned)
        return keys->unlearned_name;
    return (struct json_value){value - key->run_length + key->name_offset, key->name_length,
                               JSON_STRING};
}
