"""The one exception that means "the user can mend this"."""


class UserError(Exception):
    """A mistake in a user's input. The message says what is wrong, where, and the remedy.

    Commands print it as one line and exit 2. Any other exception is a bug and keeps its traceback.
    """
