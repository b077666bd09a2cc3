"""The one error that users are meant to read."""


class InputError(ValueError):
    """A mistake in a user's data or settings. The message names the cause and the fix."""
