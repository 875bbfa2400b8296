"""Failures that a user can act on. Each message is one line that names the cause and the fix."""


class InputError(ValueError):
    """A setting or file is wrong. The command line exits with status 2."""


class RunError(RuntimeError):
    """A run cannot go on, for a reason outside its inputs. The command line exits with status 1."""
