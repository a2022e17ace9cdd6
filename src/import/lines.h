// lines.h: an input as lines of text, for the importers of text formats.
#pragma once
#include "import/importer.h"

enum { LINE_LIMIT_BYTES = 16 << 20 };

struct lines {
    struct input *input;
    const struct import_options *options; // For progress; may be NULL.
    struct buffer text;
    int64_t offset;  // Of the current line.
    bool has_ending; // False for a last line that the end of the input may have cut.
    bool is_too_long;
    uint64_t count;
};

void lines_deinit(struct lines *lines);

// The next line without its ending (LF, CRLF or CR), which the caller may change. NULL at the end
// of the input, or at a line that passes the limit. A zero byte reads as a space.
char *lines_next(struct lines *lines);

// Why the lines ended early, or NULL.
MUST_CHECK struct error *lines_check(const struct lines *lines);

// Lines over the head of a file, for telling its format.
struct head_lines {
    struct lines lines;
    bool is_cut; // The file goes on after the head.
};

// Returns false if the bytes are not text.
bool head_lines_init(struct head_lines *head, const uint8_t *bytes, size_t size);
void head_lines_deinit(struct head_lines *head);

// Ends a line before its trailing blanks, and returns its first character that is not blank.
char *line_trim(char *line);
