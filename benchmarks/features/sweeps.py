"""Starting the command, and what a sweep costs beyond its trials."""

from functools import partial

import verify


def starting(_):
    return None, "--help"


def trial(m, seed):
    return 1 / m


def storing(n_trials):
    return partial(verify.sweep, trial, m=range(1, n_trials + 1), seeds=1, jobs=1, store="s.sqlite"), None


def resuming(n_trials):
    work, _ = storing(n_trials)
    work()
    return work, None


FEATURES = {
    "`--help`": (starting, ("",)),
    "run and store trials that do nothing": (storing, (10, 200, 2000)),
    "read stored trials": (resuming, (10, 200, 2000)),
}
