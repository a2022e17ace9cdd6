#include "tapset/known_probes.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>

#define BLOCK "fork block tablespace database relation"
#define DMA "libinterdevcopy:channel_gpuve_"
#define TYPES "destination_type:user_string source_type:user_string"

// Each word names an operand, and may name a function to pass it through. Programs change their
// probes between releases, so a row counts only if it has a word for every operand and no more.
static const struct {
    const char *pattern, *operands;
} known_operands[] = {
    {"postgresql:query__*", "query:user_string"},
    {"postgresql:statement__status", "query:user_string"},
    {"postgresql:transaction__*", "local_id"},
    {"postgresql:checkpoint__start", "flags"},
    {"postgresql:checkpoint__done", "written buffers wal_added wal_removed wal_recycled"},
    {"postgresql:buffer__checkpoint__start", "flags"},
    {"postgresql:*__checkpoint__*", "is_checkpoint"},
    {"postgresql:buffer__sync__start", "buffers dirty"},
    {"postgresql:buffer__sync__written", "buffer"},
    {"postgresql:buffer__sync__done", "buffers written dirty"},
    {"postgresql:buffer__read__start", BLOCK " backend"},
    {"postgresql:buffer__read__start", BLOCK " backend extends"},
    {"postgresql:buffer__read__done", BLOCK " backend found"},
    {"postgresql:buffer__read__done", BLOCK " backend extends found"},
    {"postgresql:buffer__flush__*", BLOCK},
    {"postgresql:buffer__write__dirty__*", BLOCK},
    {"postgresql:smgr__md__*__start", BLOCK " backend"},
    {"postgresql:smgr__md__*__done", BLOCK " backend transferred requested"},
    {"postgresql:wal__insert", "resource_manager info"},
    {"postgresql:sort__start", "kind unique keys memory_kb random_access parallel"},
    {"postgresql:sort__done", "on_disk space"},
    {"postgresql:lwlock__release", "tranche:user_string"},
    {"postgresql:lwlock__*", "tranche:user_string mode"},
    {"postgresql:lock__wait__*", "field1 field2 field3 field4 lock_type mode"},

    {"python:function__*", "file:user_string name:user_string line"},
    {"python:line", "file:user_string name:user_string line"},
    {"python:gc__start", "generation"},
    {"python:gc__done", "collected"},
    {"python:import__find__load__start", "module:user_string"},
    {"python:import__find__load__done", "module:user_string found"},
    {"python:audit", "event:user_string arguments:as_address"},

    {"libstdcxx:*", "object:as_address type:exception_type"},

    {"libinterdevcopy:devicememory_register_type", "memory_type"},
    {"libinterdevcopy:devicememory_create",
     "address:as_address size name:user_string region:as_address"},
    {"libinterdevcopy:channel_destination_type_not_found", "destination_type:user_string"},
    {"libinterdevcopy:channel_source_type_not_found", TYPES},
    {"libinterdevcopy:channel_register_type", TYPES " getter:user_string"},
    {"libinterdevcopy:channel_getter_found", TYPES " getter:user_string"},
    {"libinterdevcopy:channel_create",
     "destination:as_address source:as_address channel:as_address"},
    {DMA "register_gpu_mem", "address:as_address size ve_address:as_address remaining"},
    {DMA "register_ve_mem", "address:as_address size ve_address:as_address"},
    {DMA "copy_first_gpu_area", "resource:as_address gpu_offset ve_address:as_address area_offset"},
    {DMA "push_dma_addr*", "list:as_address gpu_address:as_address ve_address:as_address size"},
    {DMA "try_to_post_start", "direction:dma_direction areas"},
    {DMA "try_to_post_complete", "direction:dma_direction"},
    {DMA "pop_request_area", "direction:dma_direction"},
    {DMA "post_dma_area",
     "direction:dma_direction gpu_address:as_address ve_address:as_address size result index"},
    {DMA "try_to_complete_*", "number_of_dma_requests transferred"},
    {DMA "poll_dma_result", "index result"},
    {DMA "dma_exception", "index result"},
};

// A type_info holds the address of its name after that of its table of methods.
static const char known_functions[] =
    "function exception_type(info) { return as_type_name(user_string(user_ulong(info + 8))) }"
    "function dma_direction(code) {"
    "  return code == 0 ? \"FromGPUToVE\" : code == 1 ? \"FromVEToGPU\" : sprintf(\"%d\", code) }";

// A rule is used if both `opener` and `closer` are recorded. Each `*_rest` follows that probe.
static const struct {
    const char *name, *opener, *opener_rest, *closer, *closer_rest;
} known_rules[] = {
    {"postgresql:transaction", "postgresql:transaction__start", "",
     "postgresql:transaction__commit", " | postgresql:transaction__abort"},
    {"libstdcxx:exception", "libstdcxx:throw", " | libstdcxx:rethrow", "libstdcxx:catch", ""},
    // -11 is "try again": the queue is full, or the request has not finished.
    {"libinterdevcopy:dma", DMA "post_dma_area", "[result==0]", DMA "poll_dma_result",
     "[result!=-11] by index"},
    {DMA "try_to_post", DMA "try_to_post_start", "", DMA "try_to_post_complete",
     " | " DMA "post_dma_area[result==-11]"},
    {DMA "try_to_complete", DMA "try_to_complete_start", "[number_of_dma_requests!=0]",
     DMA "try_to_complete_return", ""},
    {"libinterdevcopy:channel_setup", "libinterdevcopy:channel_getter_found", "",
     "libinterdevcopy:channel_create", ""},
};

static const struct {
    const char *opening, *closing;
} suffixes[] = {{"start", "done"}, {"start", "complete"}, {"begin", "end"}, {"entry", "return"}};

static size_t count_words(const char *words)
{
    size_t count = 1;
    for (; *words; words++)
        count += *words == ' ';
    return count;
}

static const char *find_operands(const struct probe_facts *probe)
{
    AUTO_FREE char *name = memory_format("%s:%s", probe->provider, probe->name);
    for (size_t i = 0; i < COUNT_OF(known_operands); i++)
        if (!fnmatch(known_operands[i].pattern, name, 0) &&
            count_words(known_operands[i].operands) == probe->operand_count)
            return known_operands[i].operands;
    return NULL;
}

static void write_body(struct buffer *body, const struct probe_facts *probe)
{
    const char *words = find_operands(probe);
    buffer_append_text(body, "probe known = process.mark(\"*\") {");
    for (size_t position = 1; position <= probe->operand_count; position++) {
        if (!words) {
            buffer_format(body, "arg%zu = $arg%zu;", position, position);
            continue;
        }
        int name_length = (int)strcspn(words, ": "), length = (int)strcspn(words, " ");
        int function_start = name_length + (name_length < length);
        buffer_format(body, "%.*s = %.*s($arg%zu);", name_length, words, length - function_start,
                      words + function_start, position);
        words += length + 1;
    }
    buffer_append_text(body, "}");
}

struct error *known_probes_compile(struct tapset *tapset, const struct probe_facts *probe,
                                   struct memory_reads *reads, struct formula *formula)
{
    SCOPED(buffer) text = {0};
    if (!tapset->functions.count)
        buffer_append_text(&text, known_functions);
    write_body(&text, probe);
    tapset_add(tapset, &(struct tapset_source){"built in", buffer_text(&text), text.size});
    struct binding binding = {probe->name, .bodies = {VECTOR_LAST(&tapset->aliases)->body},
                              .body_count = 1};
    return tapset_compile(tapset, &binding, probe, reads, formula);
}

static bool has_probe(const struct string_pool *probes, const char *name)
{
    return string_pool_find(probes, name, strlen(name));
}

// One that could be mistaken for part of a rule, or for a glob, is not paired.
static bool is_plain_name(const char *name)
{
    for (; *name; name++)
        if (!isalnum((unsigned char)*name) && !strchr("_.:-", *name))
            return false;
    return true;
}

static void pair_by_suffix(const struct string_pool *probes, const char *opener,
                           rule_text_list *out)
{
    SCOPED(buffer) closers = {0};
    int stem = 0;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        int length = (int)strlen(opener) - (int)strlen(suffixes[i].opening);
        if (length < 2 || !text_ends_with(opener, suffixes[i].opening) ||
            !strchr("_.:-", opener[length - 1]))
            continue;
        AUTO_FREE char *closer = memory_format("%.*s%s", length, opener, suffixes[i].closing);
        if (has_probe(probes, closer))
            buffer_format(&closers, "%s%s", closers.size ? " | " : "", closer);
        stem = length;
    }
    while (stem && strchr("_.:-", opener[stem - 1]))
        stem--;
    if (closers.size && stem && is_plain_name(opener))
        VECTOR_PUSH(out,
                    memory_format("%.*s: %s -> %s", stem, opener, opener, buffer_text(&closers)));
}

void known_probes_pair(const struct string_pool *probes, rule_text_list *out)
{
    for (size_t i = 0; i < COUNT_OF(known_rules); i++)
        if (has_probe(probes, known_rules[i].opener) && has_probe(probes, known_rules[i].closer))
            VECTOR_PUSH(out, memory_format("%s: %s%s -> %s%s", known_rules[i].name,
                                           known_rules[i].opener, known_rules[i].opener_rest,
                                           known_rules[i].closer, known_rules[i].closer_rest));
    VECTOR_EACH (probe, &probes->strings)
        pair_by_suffix(probes, probe->text, out);
}

const char *known_probes_size_argument(const char *probe)
{
    return strcmp(probe, DMA "post_dma_area") ? NULL : "size";
}

bool known_probes_has_pairing_suffix(const char *probe)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (text_ends_with(probe, suffixes[i].opening) ||
            text_ends_with(probe, suffixes[i].closing))
            return true;
    return false;
}
