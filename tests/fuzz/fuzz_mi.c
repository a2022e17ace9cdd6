// Any line from a debugger, and any disassembly within one.
#include "binary/instruction.h"
#include "codec/mi.h"

#include <assert.h>
#include <string.h>

static void visit(const struct mi_value *parent)
{
    for (const struct mi_value *member = parent->first; member; member = member->next) {
        assert(mi_find(parent, member->name) && member->text);
        visit(member);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mi_record record = {0};
    struct instruction instruction;
    mi_record_parse(&record, (const char *)data, size);
    visit(&record.results);
    instruction_parse_sass(&instruction, record.name);
    assert(strlen(instruction.text) < sizeof instruction.text);
    mi_record_deinit(&record);
    return 0;
}
