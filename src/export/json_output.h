// json_output.h: what the exports that write JSON share.
#pragma once
#include "base/buffer.h"
#include "model/trace.h"

#include <stdio.h>

void json_output_string(struct buffer *out, const struct trace *trace, string_id text);

// An address is a string in hexadecimal. An integer keeps every digit, as producers write it.
void json_output_value(struct buffer *out, const struct trace *trace, const struct argument *value);

// An object with a member for each argument.
void json_output_arguments(struct buffer *out, const struct trace *trace,
                           struct argument_list list);

// Writes the buffer's contents to the stream, and empties it.
void json_output_flush(struct buffer *out, FILE *stream);
