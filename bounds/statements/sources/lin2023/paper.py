"""The paper, its letters, and the parts that several of its statements share."""

from bounds.bound import Source

UNKNOWN = "a constant that the source leaves unknown"
LIN = Source(
    "Lin et al.",
    title="Lifting the Veil: Unlocking the Power of Depth in Q-learning",
    authors="Shao-Bo Lin, Tao Li, Shaojie Tang, Yao Wang and Ding-Xuan Zhou",
    reference="arXiv 2310.17915",
    sample_size="m",
    caveat="We hold the main text, but not the supplement with its proofs. A slip may be our copy's, and "
    "the supplement may settle a reading.",
    notation={
        "C": UNKNOWN,
        "Cprime": UNKNOWN,
        "T": "the number of stages",
        "t": "the stage",
        "mu": "one over the least probability of an action (Assumption 1)",
        "m": "the number of trajectories",
        "U": "the largest size of a reward (Assumption 2)",
        "J": "the distortion between the data's law and the uniform one (Assumption 5)",
        "N": "the number of cells along each axis",
        "d": "the dimension of the input",
        "s": "the number of cells on which the target is not zero",
        "r": "the smoothness of each piece",
        "p": "the order of the norm",
        "n": "the number of parameters for each cell",
        "tau": "the width of a ramp",
        "C0": "the largest size of the target",
        "eps": "the accuracy",
        "a": "the root mean square distance from the optimal Q-function to the class",
        "k": "the number of parameters",
        "M": "the largest size of a function in the class",
        "L": "the number of hidden layers",
    },
)

REGRET = r"\mathrm{E}\left[V^*(S_1) - V_{\hat\pi}(S_1)\right]"
DISTANCE = r"\|Q^* - \mathcal{N}\|_p"

ASSUMPTIONS = {
    1: r"Assumption 1: the data take every action with probability at least $1/\mu$.",
    2: "Assumption 2: no reward is larger in size than $U$.",
    3: "Assumption 3: $Q_t^*$ depends on the present state and action only.",
    4: "Assumption 4: states and actions fill unit cubes.",
    5: "Assumption 5: the distortion $J$ between the data's law and the uniform one is finite.",
    6: "Assumption 6: $Q_t^*$ is constant on each cell of a grid, is 0 on all but $s_t$ of them, "
    "and is at most $2U$ in size.",
    7: "Assumption 7: $Q_t^*$ is $r_t$-smooth on each cell of a grid, and is 0 on all but $s_t$ of them.",
}


def assuming(*numbers: int) -> tuple[str, ...]:
    """The paper's assumptions of these numbers, in words."""
    return tuple(ASSUMPTIONS[number] for number in numbers)
