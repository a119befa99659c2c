from .data.logs import Logs as Logs
from .data.sources import read_logs as read_logs
from .data.tables import read_table as read_table
from .offline.analysis import evaluate_policy as evaluate_policy
from .offline.analysis import learn_policy as learn_policy
from .offline.estimate import Estimate as Estimate
from .offline.policy import Policy as Policy
from .offline.policy import load_policy as load_policy
