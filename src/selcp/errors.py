"""The one error that users are meant to read."""


class InputError(ValueError):
    """A mistake in the data or the settings. The message names the cause and the fix."""
