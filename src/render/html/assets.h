// assets.h: the files under viewer/, which the build compiles in.
#pragma once
#include <stdint.h>

struct asset {
    const char *text;
    uint8_t sha256[32];
};

extern const struct asset viewer_script, viewer_style;
