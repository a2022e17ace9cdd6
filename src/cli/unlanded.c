#include "cli/command.h"
__attribute__((weak)) const struct command top_command;
