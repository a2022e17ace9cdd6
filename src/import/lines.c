#include "import/lines.h"

enum { LINES_BETWEEN_PROGRESS = 1 << 14 };

void lines_deinit(struct lines *lines)
{
    buffer_deinit(&lines->text);
}

static void skip_ending(struct input *input)
{
    size_t size;
    const uint8_t *bytes = input_peek(input, 2, &size);
    input_skip(input, size >= 2 && !memcmp(bytes, "\r\n", 2) ? 2 : 1);
}

// Appends as much of the line as the input's window holds. Returns false when there is no more.
static bool append_piece(struct lines *lines)
{
    size_t size, length = 0;
    const uint8_t *bytes = input_peek(lines->input, 1, &size);
    while (length < size && bytes[length] && bytes[length] != '\n' && bytes[length] != '\r')
        length++;
    bool is_zero = length < size && !bytes[length];
    buffer_append(&lines->text, bytes, length);
    if (is_zero)
        buffer_append_byte(&lines->text, ' ');
    input_skip(lines->input, length + is_zero);
    lines->has_ending = length < size && !is_zero;
    lines->is_too_long = lines->text.size > LINE_LIMIT_BYTES;
    return size && !lines->has_ending && !lines->is_too_long;
}

char *lines_next(struct lines *lines)
{
    const struct import_options *options = lines->options;
    if (++lines->count % LINES_BETWEEN_PROGRESS == 0 && options && options->show_progress)
        options->show_progress(options->progress_context, input_progress(lines->input));
    lines->offset = (int64_t)input_offset(lines->input);
    lines->text.size = 0;
    while (append_piece(lines))
        continue;
    if (lines->is_too_long || (!lines->has_ending && !lines->text.size))
        return NULL;
    if (lines->has_ending)
        skip_ending(lines->input);
    return buffer_text(&lines->text);
}

struct error *lines_check(const struct lines *lines)
{
    if (!lines->is_too_long)
        return NULL;
    return error_new("line %llu passes the limit of %d MiB", (unsigned long long)lines->count,
                     LINE_LIMIT_BYTES >> 20);
}

bool head_lines_init(struct head_lines *head, const uint8_t *bytes, size_t size)
{
    *head = (struct head_lines){.is_cut = size >= IMPORT_HEAD_BYTES};
    if (memchr(bytes, 0, size))
        return false;
    error_free(input_open_memory(bytes, size, &head->lines.input));
    return head->lines.input != NULL;
}

void head_lines_deinit(struct head_lines *head)
{
    if (head->lines.input)
        input_close(head->lines.input);
    lines_deinit(&head->lines);
}

char *line_trim(char *line)
{
    size_t length = strlen(line);
    while (length && (line[length - 1] == ' ' || line[length - 1] == '\t'))
        line[--length] = 0;
    return line + strspn(line, " \t");
}
