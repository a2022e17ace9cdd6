#include "recorder/output.h"

#include "base/clock.h"

#include <errno.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

// As launchers set it; negative if none did.
static int64_t find_rank(void)
{
    static const char *const names[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = getenv(names[i]);
        char *end;
        long rank = text ? strtol(text, &end, 10) : -1;
        if (rank >= 0 && rank <= INT32_MAX && end != text && !*end)
            return rank;
    }
    return -1;
}

static struct utsname describe_host(void)
{
    struct utsname host = {0};
    uname(&host);
    return host;
}

static struct error *expand(const char *pattern, struct buffer *path)
{
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%')
            buffer_append_byte(path, (uint8_t)*at);
        else if (*at == 'r')
            buffer_format(path, "%d", find_rank() < 0 ? 0 : (int)find_rank());
        else if (*at == 'h')
            buffer_append_text(path, describe_host().nodename);
        else if (*at == 'p')
            buffer_format(path, "%d", getpid());
        else
            return error_usage("in '%s', %% must be followed by r, h, p or %%", pattern);
    }
    if (!strcmp(pattern, "-") || !*pattern)
        return error_usage("-o needs the name of a file: the program keeps standard output");
    return NULL;
}

static struct error *keep_old_default(void)
{
    if (rename(DEFAULT_RECORDING_PATH, DEFAULT_RECORDING_PATH ".old") && errno != ENOENT)
        return error_system("cannot keep the existing " DEFAULT_RECORDING_PATH " as .old");
    return NULL;
}

static struct error *name_path(const char *pattern, char **path)
{
    SCOPED(buffer) expanded = {0};
    TRY(expand(pattern ? pattern : DEFAULT_RECORDING_PATH, &expanded));
    *path = buffer_take_text(&expanded);
    return NULL;
}

struct error *output_init(struct output *output, const char *pattern)
{
    *output = (struct output){.is_default = !pattern};
    TRY(name_path(pattern, &output->path));
    if (writer_writes_in_place(output->path))
        return writer_init(&output->writer, output->path);
    AUTO_FREE char *temporary = memory_format("%s.%d.partial", output->path, getpid());
    struct error *error = writer_init(&output->writer, temporary);
    output->is_temporary = output->writer.descriptor >= 0;
    if (!error)
        return NULL;
    errno = error->system_code;
    struct error *renamed =
        error_system("cannot write %s (choose another place with -o)", output->path);
    error_free(error);
    return renamed;
}

struct error *output_publish(struct output *output)
{
    if (!output->is_temporary)
        return NULL;
    TRY(output->is_default ? keep_old_default() : NULL);
    if (rename(output->writer.path, output->path))
        return error_system("cannot write %s", output->path);
    output->is_temporary = false;
    free(output->writer.path);
    output->writer.path = memory_copy_text(output->path);
    return NULL;
}

void output_deinit(struct output *output)
{
    if (output->is_temporary)
        unlink(output->writer.path);
    writer_deinit(&output->writer);
    memory_release(&output->path);
}

void output_write_start(struct writer *writer, int64_t time_ns)
{
    int64_t epoch_offset_ns = clock_read_ns(CLOCK_REALTIME) - clock_now_ns();
    int64_t host = writer_text(writer, describe_host().nodename);
    RECORD_WRITE(writer, RECORD_START,
                 (struct record_start){time_ns, epoch_offset_ns, find_rank(), host});
    writer_text_fact(writer, "recorder_version", LANEWISE_VERSION);
}

void output_write_progress(struct writer *writer, int64_t time_ns, bool is_final)
{
    RECORD_WRITE(writer, RECORD_PROGRESS, (struct record_progress){time_ns, is_final});
    writer_flush(writer);
}
