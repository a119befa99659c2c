from .beer_task import BeerTask as BeerTask
from .recommender_task import RecommenderTask as RecommenderTask
from .training import Learned as Learned
from .training import Settings as Settings
from .training import train as train
