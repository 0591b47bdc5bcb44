from .models import Ising as Ising
from .models import Potts as Potts
from .result import Result as Result
from .result import Sweep as Sweep
