"""Steps a second of the recommender: observing, choosing slates, stepping and replacing users who leave.

Times are CPU seconds on one thread, with 10 candidates, after compilation. RecSim itself is not run.
"""

import time

import gymnasium

import verify
from qdepth.envs.recommender import Users, far_sighted, myopic, play, random_policy

TARGET = 2_000_000


def rate(work):
    """Call `work`, which returns the steps it made, for a second."""
    work()
    steps, start = 0, time.process_time()
    while (spent := time.process_time() - start) < 1:
        steps += sum(work() for _ in range(5))
    return round(steps / spent)


def streaming(policy, count):
    users = Users(count)

    def work():
        users.step(policy(users.observe()))
        users.renew()
        return count

    return work


def through_gymnasium():
    env = gymnasium.make("qdepth.envs.recommender:Recommender-v0")
    env.reset(seed=0)

    def work():
        if env.step(env.action_space.sample())[2]:
            env.reset()
        return 1

    return work


def main():
    random = random_policy()
    cases = [("stream", "random", count, streaming(random, count)) for count in (64, 1000, 100_000)]
    cases += [
        ("stream", "myopic", 1000, streaming(myopic, 1000)),
        ("stream", "far-sighted", 1000, streaming(far_sighted, 1000)),
        ("whole episodes", "random", 2000, lambda: int(play(random, Users(2000)).steps.sum())),
        ("Gymnasium", "random", 1, through_gymnasium()),
    ]
    rows = [[*case, speed := rate(work), round(speed / TARGET, 2)] for *case, work in cases]
    columns = ["loop", "policy", "users", "steps a second", "times 2 million"]
    print(verify.Table("recommender", columns, rows).markdown())
    print("\nRecSim itself was not run beside these.")


if __name__ == "__main__":
    main()
