from .base import AbstractSampler as AbstractSampler
from .catalogue import as_sampler as as_sampler
from .montecarlo import IID as IID
from .montecarlo import AbstractMonteCarlo as AbstractMonteCarlo
from .montecarlo import HahnJordan as HahnJordan
from .montecarlo import Proportional as Proportional
from .neyman import Neyman as Neyman
from .plan import Plan as Plan
