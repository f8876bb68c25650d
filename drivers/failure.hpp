#pragma once

#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn {

/// Makes a termination signal remove unfinished outputs, and an exception that nothing catches also
/// end every rank with status 1. The stack is not unwound then, since a destructor might wait for
/// ranks that know nothing of the failure.
void handle_failures(const Comm& comm);

/// Makes SIGUSR1 a request to stop, which commands without checkpoints ignore. Call it first of
/// all.
void listen_for_stop_requests();
/// Makes SIGTERM one too; the caller must then see that the process ends.
void defer_termination();

/// Whether this rank has had either signal.
bool stop_requested();
bool termination_requested();

}  // namespace bayesdyn
