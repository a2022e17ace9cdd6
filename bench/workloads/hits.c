// hits COUNT: what a static probe with two numbers and a text costs.
#include "fixture.h"

#include <sys/sdt.h>

int main(int count, char **words)
{
    static const char *const verbs[] = {"GET", "PUT", "DELETE", "LIST"};
    long hits = number_argument(count, words, 1, 100000), spent_ns = -monotonic_ns();
    for (long hit = 0; hit < hits; hit++) {
        const char *verb = verbs[hit % 4];
        DTRACE_PROBE3(shop, request, hit, hit % 4096, verb);
    }
    spent_ns += monotonic_ns();
    printf("{\"events\": %ld, \"event_ns\": %f}\n", hits, (double)spent_ns / (double)hits);
    return 0;
}
