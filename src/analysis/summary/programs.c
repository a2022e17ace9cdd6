#include "analysis/summary/programs.h"

#include "analysis/durations.h"
#include "analysis/summary/site_words.h"
#include "base/text.h"
#include "base/units.h"

enum { PROGRAM_LIMIT = 4 };

#define NAMED_TIMES MAP_OF(string_id, int64_t)

static void add_time(struct map *times, string_id name, const struct map *tally, size_t entry)
{
    if (name)
        total_add(map_ensure(times, &name),
                  ((const struct tally_amount *)map_value(tally, entry))->time_ns);
}

// Returns the name with most time, and leaves it with none.
static string_id take_largest(struct map *times, int64_t *time_ns)
{
    string_id name = 0;
    *time_ns = 0;
    for (size_t i = 0; i < times->count; i++) {
        if (*(int64_t *)map_value(times, i) <= *time_ns)
            continue;
        *time_ns = *(int64_t *)map_value(times, i);
        name = *(const string_id *)map_key(times, i);
    }
    *(int64_t *)map_ensure(times, &name) = 0;
    return name;
}

struct evidence programs_measure_shares(const struct trace *trace, const struct map *tally)
{
    SCOPED(map) times = NAMED_TIMES;
    SCOPED(buffer) text = {0};
    for (size_t i = 0; i < tally->count; i++) {
        uint32_t thread = ((const struct tally_key *)map_key(tally, i))->thread;
        add_time(&times, trace_thread_process(trace, thread)->name, tally, i);
    }
    size_t count = 0;
    for (int64_t whole_ns = site_tally_ns(tally), time_ns; count < PROGRAM_LIMIT; count++) {
        string_id name = take_largest(&times, &time_ns);
        if (!name || share_of(time_ns, whole_ns) < LEAST_PROGRAM_SHARE)
            break;
        buffer_format(&text, "%s%s %s", count ? ", " : "",
                      trace_text(trace, short_name_of(trace, name).text),
                      units_share(share_of(time_ns, whole_ns)).text);
    }
    return (struct evidence){
        .count = (int64_t)count,
        .values = {{"programs", cell_text(trace_intern(trace, buffer_text(&text)))}}};
}

struct evidence programs_measure_nameless(struct user_code *code, const struct map *tally)
{
    const struct trace *trace = code->trace;
    SCOPED(map) times = NAMED_TIMES;
    for (size_t i = 0; i < tally->count; i++) {
        const struct tally_key *key = map_key(tally, i);
        stack_id site = user_code_site(code, key->stack);
        if (site && key->state != STATE_BLOCKED && !frame_has_name(trace, stack_top(trace, site)))
            add_time(&times, stack_top(trace, site).module, tally, i);
    }
    int64_t time_ns;
    const char *module = trace_text(trace, take_largest(&times, &time_ns));
    if (*module != '/')
        return (struct evidence){0};
    return (struct evidence){
        .share = share_of(time_ns, site_tally_ns(tally)),
        .values = {{"module", cell_text(trace_intern(trace, text_base_name(module)))}}};
}
