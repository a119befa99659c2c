from .layer import Layer as Layer
from .network import ReluNetwork as ReluNetwork
from .storage import load as load
