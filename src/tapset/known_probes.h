// known_probes.h: what lanewise knows of probes without a tapset: the arguments of well-known
// programs' probes, and which probes make spans.
#pragma once
#include "tapset/tapset.h"

// Fills a zeroed formula that gives every operand, as `arg1` and so on unless the probe is known.
// `tapset` only holds what the formula needs, and serves for nothing else.
MUST_CHECK struct error *known_probes_compile(struct tapset *tapset,
                                              const struct probe_facts *probe,
                                              struct memory_reads *reads, struct formula *formula);

// Appends the text of each span rule that suits these probes, which are given as `provider:name` or
// as aliases. Of two rules with one name the first is the better. The caller frees each.
typedef VECTOR(char *) rule_text_list;
void known_probes_pair(const struct string_pool *probes, rule_text_list *out);

// The argument of `provider:name` that counts the bytes which its span moves; or NULL.
const char *known_probes_size_argument(const char *probe);

// Whether a name ends as one of an automatic pair does.
bool known_probes_has_pairing_suffix(const char *probe);
