// value.h: a loosely typed value, for arguments and facts, and lists of named ones.
#pragma once
#include "base/string_pool.h"

enum value_type {
    VALUE_NULL,
    VALUE_BOOLEAN, // In `integer`.
    VALUE_INTEGER,
    VALUE_UNSIGNED, // In `integer`, to be read as uint64_t.
    VALUE_ADDRESS,  // The same, and shown in hexadecimal.
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_JSON, // In `text`: an array or an object, as strict JSON.
};

struct argument {
    string_id name;
    enum value_type type;
    union {
        int64_t integer;
        double real;
        string_id text;
    };
};

// 0 is the empty list.
typedef uint32_t arguments_id;

struct argument_list {
    const struct argument *items;
    size_t count;
};
