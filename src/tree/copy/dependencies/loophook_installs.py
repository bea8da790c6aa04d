"""Gives a trial a folder of packages of its own, in front of an environment that it may not change.

A recipe such as `pip install -e . && pytest` then works in a trial, and the user's environment
keeps the real package. `sitecustomize` imports this where `LOOPHOOK_PACKAGES` names the folder.
"""

import os
import site
import sys

PREFIX = os.environ["LOOPHOOK_PACKAGES"]
VERSION = "python%d.%d" % sys.version_info[:2]
LAYOUTS = ["lib/" + VERSION, "lib64/" + VERSION, "lib/python", "Lib"]


def belongs_to_trial(environment):
    """Whether the environment is part of the copy, or was made by a test since."""
    if os.path.realpath(environment).startswith(os.path.dirname(PREFIX) + os.sep):
        return True
    settings = os.path.join(environment, "pyvenv.cfg")
    return os.path.exists(settings) and os.path.getmtime(settings) > os.path.getmtime(__file__)


def put_own_packages_first():
    count = len(sys.path)
    for layout in LAYOUTS:
        folder = os.path.join(PREFIX, layout, "site-packages")
        if os.path.isdir(folder):
            site.addsitedir(folder)
    others, own = sys.path[:count], sys.path[count:]
    installed = (i for i, path in enumerate(others) if path.endswith("-packages"))
    first = next(installed, count)
    sys.path[:] = others[:first] + own + others[first:]


def install_into_own_packages():
    """pip takes the folder for its environment, and so leaves alone what is installed elsewhere."""
    import sysconfig

    if "--user" in sys.argv or os.environ.get("PIP_USER"):
        os.environ["PYTHONUSERBASE"] = site.USER_BASE = PREFIX
        sysconfig.get_config_vars()["userbase"] = PREFIX
        site.USER_SITE = sysconfig.get_path("purelib", os.name + "_user")
    else:
        sys.prefix = sys.exec_prefix = PREFIX
        sysconfig.get_config_vars().update(base=PREFIX, platbase=PREFIX)


def trust_pips_cache():
    """pip asks its index for the build backend at every install, and has no switch to work offline.

    The check in the user's tree has just put the answers into pip's cache, so they count as fresh.
    """
    try:
        from pip._vendor.cachecontrol.controller import CacheController
    except ImportError:
        return
    CacheController.parse_cache_control = lambda self, headers: {"max-age": 10**9}


class InstallerWatch:
    """Finds no module. It only notices that this process is an installer."""

    def find_spec(self, name, path=None, target=None):
        is_setup_script = name == "setuptools" and {"develop", "install"} & set(sys.argv)
        if (name == "pip._internal" or is_setup_script) and not belongs_to_trial(sys.prefix):
            install_into_own_packages()
        if name == "pip._internal.commands.install" and os.environ.get("LOOPHOOK_OFFLINE"):
            trust_pips_cache()


if not belongs_to_trial(sys.prefix):
    put_own_packages_first()
sys.meta_path.insert(0, InstallerWatch())
