// compute TURNS: for each line of its input, does the same arithmetic and prints the time it took.
#include "fixture.h"

OWN_FRAME uint64_t scramble(uint64_t state, long turns)
{
    for (long turn = 0; turn < turns; turn++)
        state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9;
    return state;
}

int main(int count, char **words)
{
    long turns = number_argument(count, words, 1, 1000000);
    volatile uint64_t state = 1;
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        long spent_ns = 0;
        MEASURE(spent_ns, state = scramble(state, turns));
        printf("%ld\n", spent_ns);
        fflush(stdout);
    }
    return 0;
}
