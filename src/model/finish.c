#include "model/finish.h"

#include "model/finish_passes.h"

bool name_test_passes(struct name_test *names, string_id name)
{
    VECTOR_EXTEND(&names->answers, (size_t)name + 1);
    uint8_t *answer = &names->answers.items[name];
    if (!*answer)
        *answer = 1 + names->test(trace_text(names->trace, name));
    return *answer - 1;
}

void name_test_deinit(struct name_test *names)
{
    VECTOR_FREE(&names->answers);
}
