from .results import show as show
from .style import save as save
