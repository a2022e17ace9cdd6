#include "source/step/start_finder.h"

#include "base/units.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

void start_finder_init(struct start_finder *finder, const struct step_request *request)
{
    *finder = (struct start_finder){request};
    modules_init(&finder->modules);
}

void start_finder_deinit(struct start_finder *finder)
{
    VECTOR_EACH (starts, &finder->by_module)
        code_matches_deinit(&starts->matches);
    VECTOR_FREE(&finder->by_module);
    modules_deinit(&finder->modules);
}

// Functions such as `memcpy` and `sin` choose an implementation for the processor when they are
// loaded. If we have that same library loaded, it has made the same choice for us. Else 0.
static uint64_t find_own_choice(const struct module *module, const char *symbol)
{
    AUTO_FREE char *name = memory_format("%.*s", (int)strcspn(symbol, "@"), symbol);
    void *library = dlopen(module->path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return 0;
    void *function = dlsym(library, name);
    dlclose(library);
    Dl_info place;
    struct stat ours, theirs;
    if (!function || !dladdr(function, &place) || stat(place.dli_fname, &ours) ||
        fstat(module->binary.descriptor, &theirs) || ours.st_ino != theirs.st_ino)
        return 0;
    return (uintptr_t)function - (uintptr_t)place.dli_fbase;
}

static void search_module(struct start_finder *finder, const struct module *module, pid_t tid,
                          bool is_program, struct module_starts *starts)
{
    const struct step_request *request = finder->request;
    AUTO_FREE char *root = memory_format("/proc/%d/root", tid);
    AUTO_FREE char *file =
        memory_format("%.*s", request->file_length, request->at ? request->at : "");
    struct code_query query = {request->function, file, request->line, request->visit > 1};
    struct code_matches *matches = &starts->matches;
    struct symbols *symbols = symbols_open(module->binary.descriptor, module->path, root);
    const struct symbol *hook = symbols_find(symbols, "_dl_debug_state");
    starts->loader_hook = hook ? hook->address : 0;
    // The loader's private copies of `malloc` and the like are not what anyone means.
    if (!hook || is_program)
        code_search(symbols, &query, matches);
    uint64_t choice = matches->indirect_name ? find_own_choice(module, matches->indirect_name) : 0;
    if (choice)
        VECTOR_PUSH(&matches->addresses, choice);
    finder->has_found |= matches->addresses.count > 0;
    finder->has_file |= matches->has_file;
    finder->is_indirect |= matches->indirect_name != NULL;
    finder->next_line = finder->next_line ? finder->next_line : matches->next_line;
    starts->is_searched = true;
    symbols_close(symbols);
}

// Returns the address of the loader's hook, if it is in this region.
static uint64_t add_starts(struct start_finder *finder, const struct code_region *region, pid_t tid,
                           bool is_program, address_list *out)
{
    VECTOR_EXTEND(&finder->by_module, region->module->number + 1);
    struct module_starts *starts = &finder->by_module.items[region->module->number];
    if (!starts->is_searched)
        search_module(finder, region->module, tid, is_program, starts);
    VECTOR_EACH (address, &starts->matches.addresses)
        if (*address + region->bias >= region->start && *address + region->bias < region->end)
            VECTOR_PUSH(out, *address + region->bias);
    return starts->loader_hook ? starts->loader_hook + region->bias : 0;
}

uint64_t start_finder_list(struct start_finder *finder, pid_t tid, address_list *starts)
{
    char program[PATH_MAX] = "";
    AUTO_FREE char *link = memory_format("/proc/%d/exe", tid);
    SCOPED(address_space) space = {0};
    address_space_reload(&space, &finder->modules, tid);
    starts->count = 0;
    if (readlink(link, program, sizeof program - 1) < 0)
        return 0;
    uint64_t hook = 0;
    VECTOR_EACH (region, &space.regions)
        if (region->module->is_readable && !strcmp(region->module->path, program))
            hook |= add_starts(finder, region, tid, true, starts);
    if (starts->count)
        return 0;
    VECTOR_EACH (region, &space.regions) {
        if (!region->module->is_readable || !strcmp(region->module->path, program))
            continue;
        uint64_t found = add_starts(finder, region, tid, false, starts);
        hook = found ? found : hook;
    }
    return hook;
}

static struct error *explain_missing_line(const struct start_finder *finder)
{
    const struct step_request *request = finder->request;
    if (finder->next_line)
        return error_new("%s has no code; the next line that has some is %u", request->at,
                         finder->next_line);
    if (finder->has_file)
        return error_new("%s has no code, nor has any later line", request->at);
    return error_new("neither the program nor its libraries have lines from %.*s; check the name, "
                     "and compile with -g",
                     request->file_length, request->at);
}

struct error *start_finder_explain(const struct start_finder *finder, int64_t visits)
{
    const struct step_request *request = finder->request;
    const char *subject = request->function ? request->function : request->at;
    const char *verb = request->function ? "called" : "reached";
    if (visits)
        return error_new("%s was %s only %" PRId64 " time%s, so there is no --call %" PRId64,
                         subject, verb, visits, units_plural(visits), request->visit);
    if (finder->has_found)
        return error_new("%s was never %s%s", subject, verb,
                         request->function ? "; if its calls were inlined, use --at FILE:LINE"
                                           : "");
    if (!request->function)
        return explain_missing_line(finder);
    if (finder->is_indirect)
        return error_new("%s only chooses an implementation as it is loaded; name that one, as "
                         "'lanewise record' shows it",
                         subject);
    return error_new("neither the program nor its libraries have a function %s; check the name, or "
                     "if it was inlined, use --at FILE:LINE",
                     subject);
}
