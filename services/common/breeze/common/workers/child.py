"""A child process that runs jobs for a WorkerPool, one at a time, until its input closes."""

import contextlib
import gc
import os
import pickle
import pkgutil
import resource


class JobFailed(Exception):
    """The text is for the user: a clause that says what is wrong with the input."""

    for_callers = True


class JobTooLarge(JobFailed):
    pass


def serve(memory: int) -> None:
    # macOS refuses this limit.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    # A core file would hold a user's data.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A large table is millions of lists, which the usual threshold would scan over and over.
    gc.set_threshold(500_000)
    requests = os.fdopen(0, "rb")
    # Whatever a library prints must not end up among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while requests.peek(1):
        job, arguments = pickle.load(requests)
        data = b"".join(iter(lambda: pickle.load(requests), b""))
        try:
            answer = pkgutil.resolve_name(job)(data, *arguments)
        except MemoryError:
            answer = JobTooLarge(f"reading it takes more than {memory >> 20:,} MiB of memory")
        except Exception as error:
            # Any other exception could quote its input, and is left to end the child.
            if not getattr(error, "for_callers", False):
                raise
            answer = error
        del data
        pickle.dump(answer, answers)
        answers.flush()
        # An error's traceback holds all that the job made.
        del answer
