// check.h: cmocka, and assertions about errors.
#pragma once
#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

void assert_succeeds(struct error *error);

// Frees the error.
void assert_fails_with(struct error *error, const char *part_of_message);
