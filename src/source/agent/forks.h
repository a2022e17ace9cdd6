// forks.h: finds the forked children that write in their parent's channel. They cannot introduce
// themselves, which would take system calls, so all that we have is their word for their own pid.
#pragma once
#include "source/agent/listener.h"

// `founder` made the channel, whose file has that inode. A child that cannot be found goes by the
// negative of the pid that it gave.
struct peer forks_identify(const struct session *session, struct peer founder, ino_t inode,
                           const struct channel_author *author);
