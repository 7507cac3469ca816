"""Kedro's settings for this project."""

from nanselect.workflow.config import StudyConfigLoader
from nanselect.workflow.hooks import RunHooks
from nanselect.workflow.locations import CONF
from nanselect.workflow.session import PlainErrorSession

CONF_SOURCE = str(CONF)
CONFIG_LOADER_CLASS = StudyConfigLoader
CONFIG_LOADER_ARGS = {"base_env": "base", "default_run_env": "local"}
SESSION_CLASS = PlainErrorSession
HOOKS = (RunHooks(),)
# kedro-viz's hooks would write run statistics outside `out`.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry", "kedro-viz")
