#include "analysis/names/code_owner.h"

#include "base/text.h"
#include "knowledge/knowledge.h"

static bool is_interpreter(const char *program)
{
    return knowledge_look_up((struct named_thing){.kind = NAME_NATIVE, .module = program})
        .is_interpreter;
}

// A program such as hashcat is a small `main` and a library of the same name. One that is installed
// in /opt/NAME has its libraries there too.
static bool belongs_to_program(const char *module, const char *program, const char *command_line)
{
    const char *library = text_base_name(module);
    size_t length = strlen(program);
    if (length && text_starts_with(library, "lib") && text_starts_with(library + 3, program) &&
        library[3 + length] == '.')
        return true;
    if (!text_starts_with(module, "/opt/") || is_interpreter(program))
        return false;
    const char *folder = module + strlen("/opt/");
    size_t folder_length = strcspn(folder, "/");
    return (length == folder_length && text_starts_with(folder, program)) ||
           !strncmp(command_line, module, strlen("/opt/") + folder_length + 1);
}

static bool belongs_to_a_process(const struct trace *trace, const char *module)
{
    enum { PROCESS_LIMIT = 256 };
    for (size_t i = 0; i < trace->processes.count && i < PROCESS_LIMIT; i++) {
        const struct process *process = &trace->processes.items[i];
        if (belongs_to_program(module, trace_text(trace, process->name),
                               trace_text(trace, process->command_line)))
            return true;
    }
    return false;
}

enum code_owner code_owner_judge(const struct trace *trace, frame_id id)
{
    struct frame frame = stacks_frame(trace->stacks, id);
    struct meaning meaning = frame_meaning(trace, id);
    if (frame.kind == FRAME_SPAN && frame.span_kind == SPAN_CALL)
        return CODE_SYSTEM;
    if (meaning.owner != CODE_UNKNOWN)
        return meaning.owner;
    if (frame.kind == FRAME_SPAN)
        return frame.span_kind == SPAN_OPERATOR ? CODE_OPERATOR : CODE_LABEL;
    if (meaning.is_installed && !belongs_to_a_process(trace, trace_text(trace, frame.module)))
        return CODE_LIBRARY;
    return frame.file ? CODE_USER : CODE_PROGRAM;
}
