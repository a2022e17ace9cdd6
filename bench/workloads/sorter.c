// sorter COUNT: sorts numbers with the C library: an ordinary mix of calls, loads and arithmetic.
#include "fixture.h"

static int compare_numbers(const void *left, const void *right)
{
    return (*(const long *)left > *(const long *)right) -
           (*(const long *)left < *(const long *)right);
}

OWN_FRAME void sort_numbers(long *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
}

int main(int word_count, char **words)
{
    size_t count = (size_t)number_argument(word_count, words, 1, 100);
    long *numbers = calloc(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = random();
    sort_numbers(numbers, count);
    free(numbers);
    return 0;
}
