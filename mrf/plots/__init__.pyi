from .animation import Animation as Animation
from .animation import animate as animate
from .results import show as show
from .style import save as save
