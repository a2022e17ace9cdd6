#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *required(void *memory)
{
    if (!memory) {
        fputs("lanewise: out of memory\n", stderr);
        _exit(1);
    }
    return memory;
}

void *memory_new(size_t count, size_t size)
{
    return required(calloc(count ? count : 1, size));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return required(reallocarray(memory, count ? count : 1, size));
}

char *memory_copy_text(const char *text)
{
    return required(strdup(text));
}

char *memory_format(const char *format, ...)
{
    char *text;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return required(length < 0 ? NULL : text);
}

void memory_release(void *pointer_address)
{
    void **pointer = pointer_address;
    free(*pointer);
    *pointer = NULL;
}

void descriptor_close(int *descriptor)
{
    int saved = errno;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    errno = saved;
}
