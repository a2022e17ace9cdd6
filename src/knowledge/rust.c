// Rust and its standard library.
#include "knowledge/rule.h"

// A trait's method is written `<Type as Trait>::method`, though some tools drop the bracket.
#define PATH(start) start "*", "<" start "*"

const struct rule rust_rules[] = {
    {OF_NATIVE, .name = ANY("std::rt::lang_start*"), .means.owner = CODE_PLUMBING},
    {OF_NATIVE, .file = ANY("*/rustc/*", "*/rust/deps/*", "*/rustlib/*"),
     .means.owner = CODE_SYSTEM},
    {OF_NATIVE, .name = ANY(PATH("std::")), .means.owner = CODE_SYSTEM},
    // A C++ program may well have its own namespace `core`.
    {OF_NATIVE, .file = ANY("", "*.rs"),
     .name =
         ANY(PATH("core::"), PATH("alloc::"), PATH("hashbrown::"), PATH("T as "), PATH("&T as "),
             PATH("&mut T as "), PATH("\\[T] as "), PATH("str as "), PATH("usize as core::")),
     .means.owner = CODE_SYSTEM},
    {OF_CODE, .name = ANY("*::lock_contended*", "*RwLock::*"), .means.wait = WAIT_LOCK},
    {OF_CODE, .name = ANY("*Thread::join*"), .means.wait = WAIT_JOIN},
    {OF_CODE, .name = ANY("*{{closure}}*"), .means.is_anonymous = true},
    {OF_FILE, .name = ANY("*/mod.rs"), .means.is_vague = true},
    {0},
};
