from .bound import Bound as Bound
from .bound import parse as parse
from .capacity import pseudo_dimension as pseudo_dimension
from .registry import catalogue as catalogue
from .registry import find as find
from .registry import forms as forms
from .registry import get as get
