"""Django settings, one module a subject. Importing them touches neither disk nor network."""

from .base import *  # noqa: F403
from .oauth import *  # noqa: F403
from .observability import *  # noqa: F403
from .push import *  # noqa: F403
from .signin import *  # noqa: F403
from .web import *  # noqa: F403
