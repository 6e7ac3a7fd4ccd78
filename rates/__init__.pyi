from .errors import InputError as InputError
from .stats import RateFit as RateFit
from .stats import fit_rate as fit_rate
