#include "binary/probe_notes.h"

enum { NOTE_TYPE = 3 };

static const char note_owner[] = "stapsdt";

static const char *take_text(struct cursor *fields)
{
    size_t length = fields->left ? strnlen((const char *)fields->at, fields->left) : 0;
    return (const char *)cursor_take(fields, length + 1);
}

// A tool that moves the file's sections leaves the notes as they were. Each note says where the
// base section then was, which gives the distance.
static bool parse_note(struct cursor fields, const GElf_Shdr *base, struct probe_note *note)
{
    uint64_t address = cursor_number(&fields, 8), old_base = cursor_number(&fields, 8);
    uint64_t semaphore = cursor_number(&fields, 8);
    uint64_t distance = base && old_base ? base->sh_addr - old_base : 0;
    note->address = address + distance;
    note->semaphore = semaphore ? semaphore + distance : 0;
    note->provider = take_text(&fields);
    note->name = take_text(&fields);
    note->forms = fields.left ? take_text(&fields) : "";
    return !fields.failed && address; // The linker gives 0 for code that it left out.
}

static int compare_notes(const void *left, const void *right)
{
    return COMPARE(((const struct probe_note *)left)->address,
                   ((const struct probe_note *)right)->address);
}

static Elf_Data *section_data(const struct binary *binary, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = binary_find_section(binary, name, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? data : NULL;
}

void probe_notes_read(const struct binary *binary, probe_note_list *out)
{
    Elf_Data *data = section_data(binary, ".note.stapsdt");
    if (!data)
        return;
    GElf_Shdr base;
    bool has_base = binary_find_section(binary, ".stapsdt.base", &base);
    const uint8_t *bytes = data->d_buf;
    GElf_Nhdr header;
    for (size_t at = 0, owner, fields; (at = gelf_getnote(data, at, &header, &owner, &fields));) {
        struct probe_note note;
        if (header.n_type == NOTE_TYPE && header.n_namesz == sizeof note_owner &&
            !memcmp(bytes + owner, note_owner, sizeof note_owner) &&
            parse_note(cursor_over(bytes + fields, header.n_descsz), has_base ? &base : NULL,
                       &note))
            VECTOR_PUSH(out, note);
    }
    VECTOR_SORT(out, compare_notes);
}

// Static variables of different source files may share a name, and the note does not say which.
static bool find_only_symbol(void *context, const char *name, uint64_t *address)
{
    size_t count;
    const struct symbol *all = symbols_list(context, &count);
    bool is_found = false;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(all[i].name, name) != 0)
            continue;
        if (is_found && all[i].address != *address)
            return false;
        *address = all[i].address;
        is_found = true;
    }
    return is_found;
}

size_t probe_note_operands(const struct probe_note *note, struct symbols *symbols,
                           struct probe_operand operands[PROBE_MAX_OPERANDS])
{
    struct operand_symbols lookup = {note->address, find_only_symbol, symbols};
    return probe_operands_parse(note->forms, &lookup, operands);
}

static bool needs_libraries(const struct binary *binary)
{
    Elf_Data *data = section_data(binary, ".dynamic");
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == DT_NEEDED)
            return true;
    return false;
}

uint64_t probe_notes_loader_hook(const struct binary *binary, struct symbols *symbols)
{
    const struct symbol *hook =
        needs_libraries(binary) ? NULL : symbols_find(symbols, "_dl_debug_state");
    return hook ? hook->address : 0;
}
